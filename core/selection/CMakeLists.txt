milserve_library(selection FOLDERS .
  PUBLIC milserve::evaluation milserve::screening)
