milserve_library(learners
  SOURCES bag_scan.cc minimize.cc row_picker.cc scaled_bags.cc syllabus.cc working_set.cc workspace.cc
  PUBLIC milserve::outcome milserve::preprocess
  PRIVATE PkgConfig::lbfgs)

milserve_library(prototypes
  SOURCES prototypes/learner.cc prototypes/member.cc prototypes/scorer.cc prototypes/starts.cc
  PUBLIC milserve::learners)

milserve_library(jc2mil
  SOURCES jc2mil/concept_loss.cc jc2mil/family.cc jc2mil/learner.cc jc2mil/member.cc
  PUBLIC milserve::prototypes)

milserve_library(misboost
  SOURCES misboost/family.cc misboost/learner.cc misboost/member.cc misboost/prototype_loss.cc
  PUBLIC milserve::prototypes)

milserve_library(summary
  SOURCES summary/family.cc summary/heads.cc summary/linear.cc summary/ridge_path.cc summary/scorer.cc
          summary/table.cc summary/trees.cc
  PUBLIC milserve::learners)

milserve_library(witness
  SOURCES witness/learner.cc witness/loss.cc witness/scorer.cc
  PUBLIC milserve::learners)

milserve_library(attention
  SOURCES attention/batch_loss.cc attention/learner.cc attention/network.cc attention/scorer.cc
  PUBLIC milserve::learners)

# Plain loops over coordinates vectorize.
set_source_files_properties(minimize.cc attention/learner.cc attention/network.cc jc2mil/concept_loss.cc
  summary/ridge_path.cc PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno")
