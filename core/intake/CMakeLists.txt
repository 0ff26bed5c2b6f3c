milserve_library(intake FOLDERS . PUBLIC milserve::bags PRIVATE milserve::conventions)
target_include_directories(milserve_intake SYSTEM PRIVATE ${NANOFLANN_INCLUDE_DIR})
