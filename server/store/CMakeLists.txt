milserve_library(store FOLDERS . datasets files jobs models sql
  PUBLIC milserve::model milserve::store_proto
  PRIVATE SQLite::SQLite3 PostgreSQL::PostgreSQL)
