milserve_library(screening
  SOURCES giveaways.cc screen.cc
  PUBLIC milserve::outcome
  PRIVATE milserve::kernels)

# Plain loops over coordinates vectorize.
set_source_files_properties(screen.cc PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno")
