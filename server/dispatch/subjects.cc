#include "server/dispatch/subjects.h"

#include "absl/strings/str_cat.h"
#include "google/protobuf/descriptor.h"

namespace milserve::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// `type` and `field` are bare names, such as UnpinModelRequest and name.
void NoteText(const std::string& type, const std::string& field, const std::string& text,
              Subjects& found) {
  const auto is_of = [&](const char* kind) { return type.find(kind) != std::string::npos; };
  if (field == "model_name" || (field == "name" && is_of("Model"))) {
    found.models.emplace_back().set_name(text);
  } else if (field.ends_with("job_id") || (field == "id" && is_of("Job"))) {
    found.jobs.push_back(text);
  } else if (field == "dataset_id" || (field == "id" && is_of("Dataset"))) {
    found.datasets.push_back(text);
  }
}

void NoteFields(const Message& message, Subjects& found) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  const size_t models_before = found.models.size();
  for (const FieldDescriptor* field : fields) {
    if (field->is_repeated()) continue;
    if (field->type() == FieldDescriptor::TYPE_MESSAGE) {
      NoteFields(reflection.GetMessage(message, field), found);
    } else if (field->type() == FieldDescriptor::TYPE_STRING) {
      NoteText(std::string(message.GetDescriptor()->name()), std::string(field->name()),
               reflection.GetString(message, field), found);
    } else if (field->type() == FieldDescriptor::TYPE_UINT64 && field->name() == "version" &&
               found.models.size() > models_before) {
      found.models.back().set_version(reflection.GetUInt64(message, field));
    }
  }
}

}  // namespace

Subjects SubjectsOf(const Message& message) {
  Subjects found;
  NoteFields(message, found);
  return found;
}

std::vector<std::string> DetailsOf(const Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  std::vector<std::string> details;
  for (const FieldDescriptor* field : fields) {
    const std::string name(field->name());
    if (!field->is_repeated()) {
      const auto* const choice = field->real_containing_oneof();
      if (field->type() == FieldDescriptor::TYPE_BOOL || (choice && choice->name() == "work"))
        details.push_back(name);
    } else if (name.starts_with("deleted_")) {
      std::string& list = details.emplace_back(name);
      for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
        absl::StrAppend(&list, i == 0 ? "=" : ",",
                        field->type() == FieldDescriptor::TYPE_STRING
                            ? reflection.GetRepeatedString(message, field, i)
                            : absl::StrCat(reflection.GetRepeatedUInt64(message, field, i)));
      }
    }
  }
  return details;
}

}  // namespace milserve::server
