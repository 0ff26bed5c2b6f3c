#include "core/wording/names.h"

#include "absl/strings/ascii.h"
#include "core/base/text.h"
#include "core/figures/kinds.h"
#include "core/figures/notation.h"
#include "google/protobuf/text_format.h"

namespace milserve {
namespace {

void ListSettings(const google::protobuf::Message& message, const std::string& prefix,
                  std::vector<std::string>& all) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const auto* field : fields) {
    const std::string key = absl::StrCat(prefix, field->name());
    if (field->message_type() != nullptr) {
      ListSettings(reflection.GetMessage(message, field), key + ".", all);
      continue;
    }
    if (field->is_repeated()) {
      for (int i = 0; i < reflection.FieldSize(message, field); ++i)
        all.push_back(absl::StrCat(key, "=", reflection.GetRepeatedString(message, field, i)));
      continue;
    }
    std::string value;
    if (field->enum_type() != nullptr) {
      value = EnumText(*field->enum_type(), reflection.GetEnumValue(message, field));
    } else if (field->cpp_type() == google::protobuf::FieldDescriptor::CPPTYPE_STRING) {
      value = reflection.GetString(message, field);
    } else {
      google::protobuf::TextFormat::PrintFieldValueToString(message, field, -1, &value);
    }
    all.push_back(absl::StrCat(key, "=", value));
  }
}

}  // namespace

std::string EnumText(const google::protobuf::EnumDescriptor& type, int number) {
  const google::protobuf::EnumValueDescriptor* value = type.FindValueByNumber(number);
  if (value == nullptr) return std::to_string(number);
  // The prefix is the type's name with an underscore after each of its words.
  size_t prefix = 0;
  for (const char c : type.name()) prefix += absl::ascii_isupper(c) ? 2 : 1;
  return absl::AsciiStrToLower(value->name().substr(prefix));
}

std::vector<std::string> EnumTexts(const google::protobuf::EnumDescriptor& type) {
  std::vector<std::string> texts(type.value_count());
  for (int i = 0; i < type.value_count(); ++i) texts[i] = EnumText(type, type.value(i)->number());
  std::erase(texts, "unspecified");
  return texts;
}

std::string StateText(const v1::Job& job) {
  return absl::AsciiStrToUpper(EnumText(*v1::JobState_descriptor(), job.state()));
}

std::string ModelText(const v1::ModelId& model) {
  return model.version() == 0 ? model.name() : absl::StrCat(model.name(), ":", model.version());
}

std::string EventsText(const v1::Outcome& outcome, size_t events) {
  return absl::StrCat(Count(events, "event"),
                      outcome.event_meaning().empty() ? "" : ", taken from ",
                      outcome.event_meaning());
}

std::string SettingsText(const v1::TrainingSettings& settings) {
  std::vector<std::string> all;
  ListSettings(settings, "", all);
  return all.empty() ? "the defaults" : absl::StrJoin(all, " ");
}

std::string AlgorithmText(const v1::TrainingSettings& settings) {
  const bool published = settings.recipe() == v1::RECIPE_PAPER;
  v1::Algorithm algorithm = settings.algorithm();
  if (algorithm == v1::ALGORITHM_AUTO) {
    if (!published) return "auto: a tuned ensemble";
    algorithm = settings.has_jc2mil() && !settings.has_misboost() ? v1::ALGORITHM_JC2MIL
                                                                  : v1::ALGORITHM_MISBOOST;
  }
  return absl::StrCat(KindOfAlgorithm(algorithm).title, published ? ", as published" : ", tuned");
}

std::vector<std::string> WarningsOf(const v1::Job& job) {
  std::vector<std::string> all;
  for (const auto* warnings : {&job.warnings(), &job.report().warnings()}) {
    for (const std::string& warning : *warnings) {
      if (std::ranges::count(all, warning) == 0) all.push_back(warning);
    }
  }
  return all;
}

const v1::Provenance& ProvenanceOfJob(const v1::Job& job) {
  return job.report().has_provenance() ? job.report().provenance() : job.provenance();
}

v1::Provenance ProvenanceOfModel(const v1::GetModelResponse& model) {
  const v1::ModelCard& card = model.card();
  if (card.has_provenance()) return card.provenance();
  v1::Provenance known;
  known.set_encoder(model.signature().encoder());
  known.set_bag_by(model.signature().bag_by());
  known.set_grouped(card.groups() > 0);
  known.set_data_digest(card.dataset_id());
  *known.mutable_settings() = card.settings();
  return known;
}

std::string WitnessClass(const v1::ModelSignature& signature) {
  if (!HasTwoClasses(signature)) return "";
  return signature.witness_class().empty() ? signature.classes(1) : signature.witness_class();
}

}  // namespace milserve
