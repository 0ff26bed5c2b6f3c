milserve_library(model FOLDERS .
  PUBLIC milserve::learners milserve::novelty
  PRIVATE milserve::attention milserve::jc2mil milserve::misboost milserve::population milserve::summary
          milserve::witness)
