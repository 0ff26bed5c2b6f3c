milserve_library(registry SOURCES registry.cc PUBLIC milserve::store PRIVATE milserve::runtime)
