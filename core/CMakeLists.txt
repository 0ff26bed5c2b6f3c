# Unoptimized, the kernels and Eigen are too slow to test.
if(MILSERVE_SANITIZE)
  add_compile_options(-O1)
endif()

milserve_library(base
  SOURCES base/parallel.cc base/sha256.cc base/spelling.cc base/version.cc base/wire.cc
  PUBLIC absl::function_ref absl::status absl::statusor absl::strings Threads::Threads
  PRIVATE absl::str_format OpenSSL::Crypto PkgConfig::utf8proc protobuf::libprotobuf)
set_source_files_properties(base/version.cc PROPERTIES COMPILE_DEFINITIONS MILSERVE_VERSION="${PROJECT_VERSION}")

milserve_library(bags SOURCES bags/bag_view.cc bags/data_set.cc PUBLIC milserve::base PRIVATE Eigen3::Eigen)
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
  PUBLIC milserve::kernels milserve::model_proto
  PRIVATE Eigen3::Eigen)

milserve_library(member
  SOURCES member/algorithm.cc member/logistic_regression.cc member/member.cc member/minimize.cc
          member/scaled_bags.cc member/starts.cc
  PUBLIC milserve::preprocess
  PRIVATE Eigen3::Eigen PkgConfig::lbfgs)

milserve_library(jc2mil
  SOURCES jc2mil/algorithm.cc jc2mil/concept_loss.cc jc2mil/learner.cc jc2mil/member.cc
  PUBLIC milserve::member)

milserve_library(misboost
  SOURCES misboost/algorithm.cc misboost/learner.cc misboost/member.cc misboost/prototype_loss.cc
  PUBLIC milserve::member)

milserve_library(model
  SOURCES model/algorithms.cc model/classify.cc model/localize.cc model/member_stack.cc model/model.cc
          model/model_file.cc
  PUBLIC milserve::member
  PRIVATE milserve::jc2mil milserve::misboost)

milserve_library(selection
  SOURCES selection/calibration.cc selection/candidate.cc selection/classes.cc selection/fold_figures.cc
          selection/folds.cc selection/metrics.cc selection/model_writer.cc selection/paper_recipe.cc selection/report.cc
          selection/row_picker.cc selection/search_space.cc selection/split_fit.cc selection/testing.cc
          selection/threshold.cc selection/trainer.cc selection/tuned_recipe.cc selection/working_set.cc
  PUBLIC milserve::model)

# Their plain loops over the coordinates of the points vectorize.
set_source_files_properties(preprocess/kmeans.cc member/minimize.cc jc2mil/concept_loss.cc
  PROPERTIES COMPILE_OPTIONS -O3)
