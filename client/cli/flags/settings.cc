#include "client/cli/flags/settings.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/readers/io/numbers.h"
#include "client/report/message_json.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "google/protobuf/text_format.h"

namespace milserve::client {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Fields = std::vector<const FieldDescriptor*>;

// A message field of TrainingSettings holds the settings of the algorithm that it is named after.
Fields FieldsOf(const Descriptor& type, bool algorithms) {
  Fields fields;
  for (int i = 0; i < type.field_count(); ++i) {
    if ((type.field(i)->message_type() != nullptr) == algorithms) fields.push_back(type.field(i));
  }
  return fields;
}

Fields Algorithms() { return FieldsOf(*v1::TrainingSettings::descriptor(), true); }

std::string Names(const Fields& fields) {
  return absl::StrJoin(fields, ", ", [](std::string* out, const FieldDescriptor* field) {
    absl::StrAppend(out, field->name());
  });
}

absl::Status UnknownKey(const std::string& key) {
  std::string known = Names(FieldsOf(*v1::TrainingSettings::descriptor(), false));
  for (const FieldDescriptor* algorithm : Algorithms()) {
    absl::StrAppend(&known, "; for ", algorithm->name(), ": ",
                    Names(FieldsOf(*algorithm->message_type(), false)));
  }
  return Invalid("there is no setting ", Quote(key), ". The settings are ", known);
}

struct Assignment {
  // As typed.
  std::string key;
  std::string value;
  // The field's name, and the algorithms that it could be meant for; none at the top level.
  std::string field;
  Fields algorithms;
  bool qualified = false;
};

absl::StatusOr<Assignment> Resolve(absl::string_view text) {
  const size_t equals = text.find('=');
  if (equals == absl::string_view::npos) return Invalid("--set takes KEY=VALUE, not ", Quote(text));
  Assignment assignment;
  assignment.key = std::string(Trim(text.substr(0, equals)));
  assignment.value = std::string(Trim(text.substr(equals + 1)));
  const std::string key = absl::StrReplaceAll(absl::AsciiStrToLower(assignment.key), {{"-", "_"}});
  const FieldDescriptor* top = v1::TrainingSettings::descriptor()->FindFieldByName(key);
  assignment.field = key.substr(key.find('.') + 1);
  assignment.qualified = assignment.field != key;
  if (top != nullptr && top->message_type() == nullptr) return assignment;
  for (const FieldDescriptor* algorithm : Algorithms()) {
    if (algorithm->message_type()->FindFieldByName(assignment.field) != nullptr &&
        (!assignment.qualified || key == absl::StrCat(algorithm->name(), ".", assignment.field))) {
      assignment.algorithms.push_back(algorithm);
    }
  }
  if (assignment.algorithms.empty()) return UnknownKey(assignment.key);
  return assignment;
}

absl::Status Assign(const Assignment& assignment, Message& message) {
  const FieldDescriptor* field = message.GetDescriptor()->FindFieldByName(assignment.field);
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  const std::string& value = assignment.value;
  const auto refuse = [&](const std::string& wanted) {
    return Invalid(assignment.key, " takes ", wanted, ", not ", Quote(value));
  };
  if (const auto* type = field->enum_type()) {
    const std::string word = absl::StrReplaceAll(absl::AsciiStrToLower(value), {{"-", ""}});
    for (int i = 0; word != "unspecified" && i < type->value_count(); ++i) {
      if (word != EnumText(*type, type->value(i)->number())) continue;
      reflection.SetEnum(&message, field, type->value(i));
      return absl::OkStatus();
    }
    return refuse("one of " + List(EnumTexts(*type)));
  }
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    if (value.empty() || !IsUtf8(value)) return refuse("UTF-8 text");
    if (field->is_repeated()) {
      reflection.AddString(&message, field, value);
    } else {
      reflection.SetString(&message, field, value);
    }
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE) {
    const double number = ParseDouble(value).value_or(NAN);
    if (!std::isfinite(number)) return refuse("a number, such as 0.5");
    reflection.SetDouble(&message, field, number);
  } else {
    // The text format would read 010 as octal.
    uint64_t number = 0;
    const std::string plain = absl::SimpleAtoi(value, &number) ? absl::StrCat(number) : value;
    const bool is_flag = field->cpp_type() == FieldDescriptor::CPPTYPE_BOOL;
    if (!is_flag &&
        (plain != absl::StrCat(number) || (field->cpp_type() == FieldDescriptor::CPPTYPE_UINT32 &&
                                           number > std::numeric_limits<uint32_t>::max()))) {
      return refuse("a whole number from 0");
    }
    if (!google::protobuf::TextFormat::ParseFieldValueFromString(plain, field, &message)) {
      return refuse("true or false");
    }
  }
  return absl::OkStatus();
}

// The algorithms that a bare key goes to.
std::set<std::string> InUse(const v1::TrainingSettings& settings,
                            const std::vector<Assignment>& assignments) {
  const auto name_of = [](v1::Algorithm one) { return EnumText(*v1::Algorithm_descriptor(), one); };
  if (settings.algorithm() != v1::ALGORITHM_AUTO) return {name_of(settings.algorithm())};
  std::set<std::string> names;
  if (settings.recipe() == v1::RECIPE_TUNED) {
    for (const FieldDescriptor* algorithm : Algorithms()) names.emplace(algorithm->name());
    return names;
  }
  // The paper recipe runs one algorithm: that whose own settings are given.
  for (const Assignment& assignment : assignments) {
    if (assignment.algorithms.size() == 1) names.emplace(assignment.algorithms.front()->name());
  }
  return names.size() == 1 ? names : std::set{name_of(v1::ALGORITHM_MISBOOST)};
}

}  // namespace

absl::StatusOr<v1::TrainingSettings> ParseSettings(std::span<const std::string> assignments) {
  v1::TrainingSettings settings;
  std::vector<Assignment> resolved;
  for (const std::string& text : assignments) {
    MILSERVE_ASSIGN_OR_RETURN(resolved.emplace_back(), Resolve(text));
    if (resolved.back().algorithms.empty()) {
      MILSERVE_RETURN_IF_ERROR(Assign(resolved.back(), settings));
    }
  }
  std::ranges::stable_sort(resolved, {}, &Assignment::qualified);
  const std::set<std::string> in_use = InUse(settings, resolved);
  for (const Assignment& assignment : resolved) {
    bool used = assignment.algorithms.empty();
    for (const FieldDescriptor* algorithm : assignment.algorithms) {
      if (!in_use.contains(std::string(algorithm->name()))) continue;
      used = true;
      MILSERVE_RETURN_IF_ERROR(
          Assign(assignment,
                 *v1::TrainingSettings::GetReflection()->MutableMessage(&settings, algorithm)));
    }
    if (used) continue;
    return Invalid(assignment.key, " is a setting of ", Names(assignment.algorithms),
                   ", but the algorithm is ", absl::StrJoin(in_use, ", "));
  }
  return settings;
}

}  // namespace milserve::client
