milserve_library(outcome
  SOURCES classes.cc covariates.cc linear_fit.cc link.cc objective.cc polarity.cc survival.cc targets.cc threshold.cc
  PUBLIC milserve::bags
  PRIVATE Eigen3::Eigen)
