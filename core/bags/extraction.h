// Whether features are of one kind: the same encoder, tiles and fitted space.
#ifndef MILSERVE_CORE_BAGS_EXTRACTION_H_
#define MILSERVE_CORE_BAGS_EXTRACTION_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "milserve/v1/extraction.pb.h"

namespace milserve {

// What is known of how some features were made. It views a bag's message, a manifest or a
// signature.
struct FeatureKind {
  template <typename Message>
  static FeatureKind Of(const Message& message) {
    return {message.encoder(), message.extraction()};
  }

  absl::string_view encoder;
  const v1::Extraction& extraction;
};

// Something that two kinds both state, and state differently.
struct KindDifference {
  // Such as "encoder".
  std::string what;
  std::string first;
  std::string second;
};

// InvalidArgument for a name that is too long, or a number that is out of range.
absl::Status CheckFeatureKind(FeatureKind kind);

// Of the encoder, whose names it puts between `quote`s, or of the tiles.
std::optional<KindDifference> FindDifference(FeatureKind first, FeatureKind second,
                                             const char* quote = "'");

enum class SpaceMatch { kSame, kUnknown, kOther };

// Whether features lie in the space of `known`. They do if that was not fitted.
SpaceMatch CompareSpaces(const v1::Extraction& given, const v1::Extraction& known);

// InvalidArgument, naming both sides, unless a model that was trained on `trained` can take
// `given`.
absl::Status CheckSameKind(FeatureKind given, FeatureKind trained, const char* quote = "'");

// What a model records of its training bags.
v1::Extraction RecordedExtraction(FeatureKind trained);

// Whether callers who suited a model of `before` may no longer suit one of `next`; if so, how.
std::optional<std::string> KindChange(FeatureKind before, FeatureKind next);

// In a few words, without the encoder. Empty if nothing is known.
std::string DescribeExtraction(const v1::Extraction& extraction);

}  // namespace milserve

#endif  // MILSERVE_CORE_BAGS_EXTRACTION_H_
