milserve_library(jobs
  SOURCES input_checks.cc plan.cc work.cc workers.cc
  PUBLIC milserve::store milserve::runtime
  PRIVATE milserve::selection)
