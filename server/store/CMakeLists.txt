milserve_library(store
  SOURCES access.cc blobs.cc database.cc dataset_deletion.cc dataset_store.cc file.cc garbage.cc job_store.cc
          model_history.cc model_names.cc model_store.cc postgres.cc records.cc reserve.cc schema.cc
          signature_change.cc sqlite.cc store.cc task_queue.cc upload.cc
  PUBLIC milserve::model milserve::store_proto
  PRIVATE SQLite::SQLite3 PostgreSQL::PostgreSQL)
