milserve_library(intake FOLDERS . PUBLIC milserve::bags PRIVATE milserve::conventions)
target_include_directories(milserve_intake SYSTEM PRIVATE ${NANOFLANN_INCLUDE_DIR})
# Plain loops over features vectorize.
set_source_files_properties(bag_intake.cc PROPERTIES COMPILE_OPTIONS -O3)
