milserve_library(test_support SOURCES plain_model.cc samples.cc PUBLIC milserve::selection)

milserve_test(core_test
  SOURCES accuracy_test.cc base_test.cc evaluation_test.cc feature_check_test.cc gradient_test.cc kernels_test.cc
          learning_test.cc model_test.cc outcome_test.cc screening_test.cc selection_test.cc
  DEPS milserve::test_support milserve::attention milserve::jc2mil milserve::misboost milserve::summary
       milserve::witness)
