find_package(SQLite3 REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

milserve_library(runtime
  SOURCES runtime/log.cc runtime/machine.cc runtime/periodic.cc
  PUBLIC milserve::base
  PRIVATE spdlog::spdlog nlohmann_json::nlohmann_json)

milserve_library(store
  SOURCES store/access.cc store/blobs.cc store/database.cc store/dataset_store.cc store/file.cc
          store/job_store.cc store/model_store.cc store/postgres.cc store/records.cc store/schema.cc
          store/signature_change.cc store/sqlite.cc store/store.cc store/task_queue.cc store/upload.cc
  PUBLIC milserve::model milserve::store_proto
  PRIVATE SQLite::SQLite3 PostgreSQL::PostgreSQL)

milserve_library(registry SOURCES registry/registry.cc PUBLIC milserve::store PRIVATE milserve::runtime)

milserve_library(jobs
  SOURCES jobs/input_checks.cc jobs/plan.cc jobs/work.cc jobs/workers.cc
  PUBLIC milserve::store milserve::runtime
  PRIVATE milserve::selection)

milserve_library(rpc
  SOURCES rpc/admission.cc rpc/call_threads.cc rpc/exchange.cc rpc/listener.cc rpc/tokens.cc
  PUBLIC milserve::base protobuf::libprotobuf
  PRIVATE milserve::runtime gRPC::grpc++ OpenSSL::Crypto)

milserve_library(services
  SOURCES services/answers.cc services/datasets.cc services/health.cc services/inference.cc
          services/inference_inputs.cc services/inference_outputs.cc services/models.cc services/prediction.cc
          services/reflection.cc services/scoring.cc services/services.cc services/training.cc
  PUBLIC milserve::jobs milserve::registry milserve::rpc
  PRIVATE milserve::inference_proto milserve::standard_proto)

milserve_program(milserved
  SOURCES main.cc app/metrics.cc app/node.cc app/options.cc
  DEPS milserve::services CLI11::CLI11 prometheus-cpp::pull)
set_source_files_properties(app/options.cc PROPERTIES COMPILE_OPTIONS -O0)
