milserve_library(model
  SOURCES classify.cc families.cc localize.cc member_stack.cc model.cc model_file.cc
  PUBLIC milserve::learners
  PRIVATE milserve::attention milserve::jc2mil milserve::misboost milserve::summary milserve::witness)
