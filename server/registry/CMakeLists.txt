milserve_library(registry FOLDERS . PUBLIC milserve::store PRIVATE milserve::runtime)
