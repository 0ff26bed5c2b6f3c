milserve_library(model FOLDERS . PUBLIC milserve::intake milserve::learners milserve::novelty)
