#include "server/runtime/log.h"

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace milserve::server {
namespace {

std::shared_ptr<spdlog::logger> logger;
Level least_level = Level::kInfo;

spdlog::level::level_enum ToSpdlog(Level level) {
  return static_cast<spdlog::level::level_enum>(spdlog::level::debug + static_cast<int>(level));
}

std::string Dump(nlohmann::ordered_json line, std::initializer_list<LogField> fields) {
  for (const LogField& field : fields) {
    std::visit([&](const auto& value) { line[field.first] = value; }, field.second);
  }
  return line.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

void WriteLine(Level level, const char* event, std::initializer_list<LogField> fields) {
  // The pattern opens the object.
  const std::string text = Dump({{"event", event}}, fields);
  logger->log(ToSpdlog(level), spdlog::string_view_t(text.data() + 1, text.size() - 1));
}

}  // namespace

void StartLog(Level least) {
  logger = spdlog::create_async_nb<spdlog::sinks::stderr_sink_mt>("milserved");
  least_level = least;
  logger->set_level(spdlog::level::debug);
  logger->set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)",
                      spdlog::pattern_time_type::utc);
}

void StopLog() {
  logger.reset();
  spdlog::shutdown();
}

bool ShouldLog(Level level) { return logger != nullptr && level >= least_level; }

void Log(Level level, const char* event, std::initializer_list<LogField> fields) {
  if (ShouldLog(level)) WriteLine(level, event, fields);
}

void LogAlways(const char* event, std::initializer_list<LogField> fields) {
  if (logger != nullptr) WriteLine(Level::kInfo, event, fields);
}

std::string JsonLine(const char* event, std::initializer_list<LogField> fields) {
  const std::string time =
      absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone());
  return Dump({{"time", time}, {"event", event}}, fields) + "\n";
}

}  // namespace milserve::server
