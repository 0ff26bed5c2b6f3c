# No gRPC here, so that ThreadSanitizer can run these. tests/e2e covers the services.
milserve_test(server_test DEPS milserve::jobs milserve::registry milserve::test_support)
