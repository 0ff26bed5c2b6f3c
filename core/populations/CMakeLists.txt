milserve_library(populations FOLDERS . PUBLIC milserve::evaluation)
