milserve_library(selection FOLDERS .
  PUBLIC milserve::evaluation milserve::screening
  PRIVATE milserve::summary)
