#include "server/runtime/log.h"

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

namespace milserve::server {
namespace {

std::shared_ptr<spdlog::logger> logger;

spdlog::level::level_enum ToSpdlog(Level level) {
  return static_cast<spdlog::level::level_enum>(spdlog::level::debug + static_cast<int>(level));
}

}  // namespace

void StartLog(Level least) {
  logger = spdlog::create_async_nb<spdlog::sinks::stderr_sink_mt>("milserved");
  logger->set_level(ToSpdlog(least));
  logger->set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)",
                      spdlog::pattern_time_type::utc);
}

void StopLog() {
  logger.reset();
  spdlog::shutdown();
}

bool ShouldLog(Level level) { return logger != nullptr && logger->should_log(ToSpdlog(level)); }

void Log(Level level, const char* event, std::initializer_list<LogField> fields) {
  if (!ShouldLog(level)) return;
  nlohmann::ordered_json line = {{"event", event}};
  for (const LogField& field : fields) {
    std::visit([&](const auto& value) { line[field.first] = value; }, field.second);
  }
  // The pattern opens the object.
  const std::string text = line.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  logger->log(ToSpdlog(level), spdlog::string_view_t(text.data() + 1, text.size() - 1));
}

}  // namespace milserve::server
