# Parses once the headers that most sources read. milserve_sources gives them to each target.
file(GENERATE OUTPUT common_headers.cc CONTENT "")
add_library(milserve_common_headers OBJECT ${PROJECT_BINARY_DIR}/common_headers.cc)
target_link_libraries(milserve_common_headers PRIVATE milserve::api_proto absl::statusor absl::str_format)
target_precompile_headers(milserve_common_headers PRIVATE
  <algorithm> <chrono> <cmath> <condition_variable> <deque> <filesystem> <fstream> <functional> <map> <numeric>
  <optional> <set> <span> <thread> <unordered_map>
  <absl/functional/function_ref.h> <absl/status/statusor.h> <absl/strings/str_format.h> <absl/strings/str_join.h>
  <absl/strings/str_split.h>
  <milserve/v1/datasets.pb.h> <milserve/v1/models.pb.h> <milserve/v1/prediction.pb.h> <milserve/v1/training.pb.h>)
# An unoptimized target cannot use the result, and parses them itself.
set(CMAKE_PCH_WARN_INVALID OFF)
