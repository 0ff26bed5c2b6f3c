milserve_library(test_support SOURCES plain_model.cc samples.cc PUBLIC milserve::selection)
milserve_library(simulation SOURCES coverage_trial.cc simulated_study.cc PUBLIC milserve::evaluation)

milserve_test(core_test
  DEPS milserve::simulation milserve::test_support milserve::populations)
