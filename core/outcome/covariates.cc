#include "core/outcome/covariates.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "core/bags/limits.h"
#include "core/base/numbers.h"
#include "core/base/spelling.h"
#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/conventions/missing_codes.h"

namespace milserve {
namespace {

// Past this, the fit would take longer than the bags' own.
constexpr size_t kMaxColumns = 1'000;

absl::Status FindCategories(const std::vector<std::string>& known, v1::Covariate& covariate) {
  const auto is_number = [](const std::string& text) { return NumberOf(text).has_value(); };
  const size_t numbers = std::ranges::count_if(known, is_number);
  if (!covariate.categorical() && numbers == known.size()) return absl::OkStatus();
  const std::vector<std::string> unified = UnifySpellings(known);
  const std::set<std::string> distinct(unified.begin(), unified.end());
  // Codes such as 1, 2, 3 and 3a are categories; ages with one ">89" among them are not.
  constexpr ptrdiff_t kMostCodes = 10;
  if (!covariate.categorical() && std::ranges::count_if(distinct, is_number) > kMostCodes) {
    return Invalid("it is mostly numbers, but also '", *std::ranges::find_if_not(known, is_number),
                   "'; write a number there, or leave it blank");
  }
  if (distinct.size() > kMaxCategories) {
    return Invalid("it has ", distinct.size(), " categories and the limit is ", kMaxCategories);
  }
  covariate.set_categorical(true);
  for (const std::string& category : distinct) covariate.add_categories(category);
  return absl::OkStatus();
}

// Appends the number, or the categories' indicators.
absl::Status Encode(const v1::Covariate& covariate, const std::string& text,
                    std::vector<double>& out) {
  const std::string shown = text.substr(0, kMaxTextBytes);
  if (!covariate.categorical()) {
    const std::optional<double> number = NumberOf(text);
    if (!number || std::abs(*number) > kMaxMagnitude) {
      return Invalid("'", shown, "' is not a number up to ", kMaxMagnitude, " in size");
    }
    out.push_back(*number);
    return absl::OkStatus();
  }
  const auto& categories = covariate.categories();
  auto found = std::ranges::find(categories, text);
  if (found == categories.end()) found = std::ranges::find(categories, ValueKey(text), ValueKey);
  if (found == categories.end()) {
    return Invalid("training never saw the category '", shown, "'; it saw '",
                   absl::StrJoin(categories, "', '"), "'");
  }
  for (const std::string& category : categories) out.push_back(category == *found);
  return absl::OkStatus();
}

// Its effect is linear, so a value in another unit would decide the answer alone.
absl::Status CheckRange(const v1::Covariate& covariate, double value) {
  constexpr double kWidths = 5;
  const double width = covariate.most() - covariate.least();
  const double excess = std::max(covariate.least() - value, value - covariate.most());
  const bool is_code = StandsApartAsCode(value, covariate.least(), covariate.most());
  if (!(width > 0 && (excess > kWidths * width || is_code))) return absl::OkStatus();
  return Invalid(
      "covariate '", covariate.name(), "' is ", value, ", against ", covariate.least(), " to ",
      covariate.most(), " in training; ",
      is_code ? "if that is a code for a missing value, leave it blank" : "check its unit");
}

absl::Status FitCovariate(const DataSet& data, std::span<const uint32_t> bags, size_t column,
                          v1::Covariate& covariate) {
  std::vector<std::string> known;
  for (size_t bag = 0; bag < data.size(); ++bag) {
    const std::string& text = data.bag(bag).covariates[column];
    if (text.size() > kMaxTextBytes) return Invalid("a value is longer than ", kMaxTextBytes);
    if (!MeansMissing(text)) known.push_back(text);
  }
  if (known.empty()) return Invalid("it is missing for every bag");
  MILSERVE_RETURN_IF_ERROR(FindCategories(known, covariate));
  std::vector<Mean> means(std::max(covariate.categories_size(), 1));
  std::vector<double> numbers;
  for (const uint32_t bag : bags) {
    const std::string& text = data.bag(bag).covariates[column];
    if (MeansMissing(text)) continue;
    std::vector<double> own;
    MILSERVE_RETURN_IF_ERROR(Within(Encode(covariate, text, own), "bag '", data.bag(bag).id, "'"));
    for (size_t i = 0; i < own.size(); ++i) means[i].Add(own[i]);
    if (!covariate.categorical()) numbers.push_back(own.front());
  }
  if (!numbers.empty()) {
    covariate.set_least(std::ranges::min(numbers));
    covariate.set_most(std::ranges::max(numbers));
  }
  for (const Mean& mean : means) covariate.add_means(mean.Get().value_or(0));
  return absl::OkStatus();
}

}  // namespace

CovariateValues CovariatesOf(const DataSet& data, size_t bag) {
  CovariateValues values;
  for (size_t i = 0; i < data.study().covariates.size(); ++i) {
    values[data.study().covariates[i].name()] = data.bag(bag).covariates[i];
  }
  return values;
}

absl::StatusOr<std::vector<v1::Covariate>> FitCovariates(const DataSet& data,
                                                         std::span<const uint32_t> bags) {
  const std::vector<v1::Covariate>& given = data.study().covariates;
  if (given.size() > kMaxCovariates) {
    return Invalid("there are ", given.size(), " covariates and the limit is ", kMaxCovariates);
  }
  v1::ModelSignature model;
  for (size_t i = 0; i < given.size(); ++i) {
    v1::Covariate& covariate = *model.add_covariates();
    covariate.set_name(given[i].name());
    covariate.set_categorical(given[i].categorical());
    MILSERVE_RETURN_IF_ERROR(Within(FitCovariate(data, bags, i, covariate), "covariate '",
                                    covariate.name().substr(0, kMaxTextBytes), "'"));
  }
  MILSERVE_RETURN_IF_ERROR(CheckCovariates(model));
  return std::vector<v1::Covariate>(model.covariates().begin(), model.covariates().end());
}

absl::Status CheckCovariates(const v1::ModelSignature& model) {
  std::set<std::string> names;
  for (const v1::Covariate& covariate : model.covariates()) {
    const std::string& name = covariate.name();
    if (name.empty() || name.size() > kMaxTextBytes || !names.insert(TextKey(name)).second) {
      return Invalid("covariates need distinct names of 1 to ", kMaxTextBytes, " bytes");
    }
    const int columns = covariate.categorical() ? covariate.categories_size() : 1;
    if (covariate.means_size() != columns || !AllWithin(covariate.means(), kMaxMagnitude)) {
      return Invalid("covariate '", name, "' is malformed");
    }
  }
  if (names.size() <= kMaxCovariates && CovariateColumns(model) <= kMaxColumns) {
    return absl::OkStatus();
  }
  return Invalid("there may be ", kMaxCovariates, " covariates, with ", kMaxColumns,
                 " numbers and categories in all");
}

size_t CovariateColumns(const v1::ModelSignature& model) {
  size_t columns = 0;
  for (const v1::Covariate& covariate : model.covariates()) columns += covariate.means_size();
  return columns;
}

absl::StatusOr<EncodedCovariates> EncodeCovariates(const v1::ModelSignature& model,
                                                   const CovariateValues& values) {
  EncodedCovariates encoded;
  for (const v1::Covariate& covariate : model.covariates()) {
    const std::string& name = covariate.name();
    auto given = values.find(name);
    if (given == values.end()) {
      given = std::ranges::find(values, TextKey(name),
                                [](const auto& entry) { return TextKey(entry.first); });
    }
    if (given == values.end()) return Invalid("the model needs the covariate '", name, "'");
    const size_t first = encoded.columns.size();
    if (!MeansMissing(given->second)) {
      MILSERVE_RETURN_IF_ERROR(
          Within(Encode(covariate, given->second, encoded.columns), "covariate '", name, "'"));
      encoded.ranges.Update(CheckRange(covariate, encoded.columns[first]));
      for (int i = 0; i < covariate.means_size(); ++i) {
        encoded.columns[first + i] -= covariate.means(i);
      }
    } else if (model.imputes()) {
      encoded.columns.resize(first + covariate.means_size());
      ++encoded.imputed;
    } else {
      return Invalid("its covariate '", name,
                     "' is missing; fill it in, or train with --missing impute (the setting "
                     "`missing`)");
    }
  }
  return encoded;
}

}  // namespace milserve
