milserve_library(jobs
  SOURCES input_checks.cc instance_details.cc kept_evidence.cc plan.cc provenance.cc record_file.cc work.cc workers.cc
  PUBLIC milserve::store milserve::runtime milserve::evaluation
  PRIVATE milserve::selection)
