milserve_test(client_test SOURCES readers_test.cc DEPS milserve::readers)
