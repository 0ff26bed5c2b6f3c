milserve_library(store
  SOURCES access.cc blobs.cc database.cc dataset_store.cc file.cc job_store.cc model_store.cc postgres.cc records.cc
          schema.cc signature_change.cc sqlite.cc store.cc task_queue.cc upload.cc
  PUBLIC milserve::model milserve::store_proto
  PRIVATE SQLite::SQLite3 PostgreSQL::PostgreSQL)
