milserve_library(registry SOURCES model_slot.cc registry.cc PUBLIC milserve::store PRIVATE milserve::runtime)
