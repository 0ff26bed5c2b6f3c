// One JSON object on each line of standard error. Writing never waits for the reader.
#ifndef MILSERVE_SERVER_RUNTIME_LOG_H_
#define MILSERVE_SERVER_RUNTIME_LOG_H_

#include <initializer_list>
#include <string>
#include <utility>
#include <variant>

#include "absl/status/status.h"

namespace milserve::server {

enum class Level { kDebug, kInfo, kWarning, kError };

using LogField = std::pair<const char*, std::variant<std::string, double>>;

// Until this is called, nothing is written.
void StartLog(Level least);
// Writes what is still queued.
void StopLog();

bool ShouldLog(Level level);
void Log(Level level, const char* event, std::initializer_list<LogField> fields = {});
// At level info, whatever the least level is.
void LogAlways(const char* event, std::initializer_list<LogField> fields);

// The time and the event as one line of JSON, for a log of another place.
std::string JsonLine(const char* event, std::initializer_list<LogField> fields);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_RUNTIME_LOG_H_
