find_package(benchmark CONFIG REQUIRED)

milserve_program(scoring_bench SOURCES scoring_bench.cc peak.cc DEPS milserve::test_support benchmark::benchmark hwy::hwy)
target_compile_definitions(scoring_bench PRIVATE $<TARGET_PROPERTY:milserve_kernels,COMPILE_DEFINITIONS>)

milserve_program(load_generator SOURCES load_generator.cc DEPS milserve::api_stubs milserve::test_support)
