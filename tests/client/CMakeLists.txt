milserve_test(client_test DEPS milserve::readers)
