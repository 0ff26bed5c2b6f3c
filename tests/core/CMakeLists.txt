milserve_library(test_support SOURCES plain_model.cc samples.cc PUBLIC milserve::selection)

milserve_test(core_test
  SOURCES base_test.cc kernels_test.cc learning_test.cc model_test.cc selection_test.cc
  DEPS milserve::test_support milserve::jc2mil milserve::misboost)
