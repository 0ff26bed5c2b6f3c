# Unoptimized, the kernels and Eigen are too slow to test.
if(MILSERVE_SANITIZE)
  add_compile_options(-O1)
endif()

milserve_library(base
  SOURCES base/parallel.cc base/sha256.cc base/spelling.cc base/version.cc base/wire.cc
  PUBLIC absl::function_ref absl::status absl::statusor absl::strings Threads::Threads
  PRIVATE absl::str_format OpenSSL::Crypto PkgConfig::utf8proc protobuf::libprotobuf)
set_source_files_properties(base/version.cc PROPERTIES COMPILE_DEFINITIONS MILSERVE_VERSION="${PROJECT_VERSION}")

milserve_library(bags SOURCES bags/bag_view.cc bags/data_set.cc PUBLIC milserve::base milserve::model_proto PRIVATE Eigen3::Eigen)
set_source_files_properties(bags/bag_view.cc PROPERTIES COMPILE_OPTIONS -O3)

milserve_library(kernels
  SOURCES kernels/distances.cc kernels/instruction_set.cc kernels/point_set.cc kernels/pooling.cc
          kernels/scaling.cc kernels/training.cc
  PUBLIC milserve::bags
  PRIVATE hwy::hwy)
# Register tiles are arrays of vectors, which needs vectors of a fixed size.
target_compile_definitions(milserve_kernels PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

milserve_library(preprocess
  SOURCES preprocess/fit.cc preprocess/kmeans.cc preprocess/moments.cc preprocess/pca.cc preprocess/preprocessor.cc
  PUBLIC milserve::kernels
  PRIVATE Eigen3::Eigen)

milserve_library(outcome
  SOURCES outcome/classes.cc outcome/covariates.cc outcome/linear_fit.cc outcome/link.cc outcome/objective.cc
          outcome/polarity.cc outcome/survival.cc outcome/targets.cc outcome/threshold.cc
  PUBLIC milserve::bags
  PRIVATE Eigen3::Eigen)

milserve_library(screening
  SOURCES screening/giveaways.cc screening/screen.cc
  PUBLIC milserve::outcome
  PRIVATE milserve::kernels)

milserve_library(learners
  SOURCES learners/bag_scan.cc learners/minimize.cc learners/row_picker.cc learners/scaled_bags.cc
          learners/syllabus.cc learners/working_set.cc learners/workspace.cc
  PUBLIC milserve::outcome milserve::preprocess
  PRIVATE PkgConfig::lbfgs)

milserve_library(prototypes
  SOURCES learners/prototypes/learner.cc learners/prototypes/member.cc learners/prototypes/scorer.cc
          learners/prototypes/starts.cc
  PUBLIC milserve::learners)

milserve_library(jc2mil
  SOURCES learners/jc2mil/concept_loss.cc learners/jc2mil/family.cc learners/jc2mil/learner.cc
          learners/jc2mil/member.cc
  PUBLIC milserve::prototypes)

milserve_library(misboost
  SOURCES learners/misboost/family.cc learners/misboost/learner.cc learners/misboost/member.cc
          learners/misboost/prototype_loss.cc
  PUBLIC milserve::prototypes)

milserve_library(summary
  SOURCES learners/summary/family.cc learners/summary/heads.cc learners/summary/linear.cc
          learners/summary/ridge_path.cc learners/summary/scorer.cc learners/summary/table.cc
          learners/summary/trees.cc
  PUBLIC milserve::learners)

milserve_library(witness
  SOURCES learners/witness/learner.cc learners/witness/loss.cc learners/witness/scorer.cc
  PUBLIC milserve::learners)

milserve_library(attention
  SOURCES learners/attention/batch_loss.cc learners/attention/learner.cc learners/attention/network.cc
          learners/attention/scorer.cc
  PUBLIC milserve::learners)

milserve_library(model
  SOURCES model/classify.cc model/families.cc model/localize.cc model/member_stack.cc model/model.cc
          model/model_file.cc
  PUBLIC milserve::learners
  PRIVATE milserve::attention milserve::jc2mil milserve::misboost milserve::summary milserve::witness)

milserve_library(evaluation
  SOURCES evaluation/fold_summary.cc evaluation/folds.cc evaluation/intervals.cc evaluation/measurer.cc
          evaluation/metrics.cc evaluation/overlap.cc evaluation/report.cc evaluation/risk_groups.cc
          evaluation/testing.cc
  PUBLIC milserve::model
  PRIVATE absl::str_format Eigen3::Eigen)

milserve_library(selection
  SOURCES selection/calibration.cc selection/candidate.cc selection/instance_recipe.cc selection/model_writer.cc
          selection/paper_recipe.cc selection/schedule.cc selection/search_space.cc selection/trainer.cc
          selection/training_split.cc selection/tuned_recipe.cc
  PUBLIC milserve::evaluation milserve::screening
  PRIVATE milserve::summary)

# Their plain loops over coordinates vectorize.
set_source_files_properties(preprocess/kmeans.cc screening/screen.cc learners/minimize.cc
  learners/attention/learner.cc learners/attention/network.cc learners/jc2mil/concept_loss.cc
  learners/summary/ridge_path.cc
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno")
