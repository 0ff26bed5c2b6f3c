// Delimited text with one row for each instance.
#include <utility>
#include <vector>

#include "client/readers/delimited.h"
#include "client/readers/formats.h"
#include "client/readers/instance_table.h"
#include "core/base/status.h"

namespace milserve::client {

absl::StatusOr<Draft> ReadCsv(const std::string& path, const ReadOptions& options) {
  std::vector<std::string> keys(kBagNames.begin(), kBagNames.end());
  keys.insert(keys.end(), {options.bag_column, options.bag_by, options.model_bag_by});
  MILSERVE_ASSIGN_OR_RETURN(DelimitedFile file, DelimitedFile::Open(path, keys, options.header));
  MILSERVE_ASSIGN_OR_RETURN(ColumnPlan plan, PlanColumns(file.header(), {}, options));
  plan.description.format = "table";
  if (file.last_title_line() > 0) {
    plan.description.warnings.push_back(absl::StrCat("all before line ", file.last_title_line() + 1,
                                                     " is taken for a title and left out"));
  }
  InstanceTable table(file.header(), std::move(plan),
                      NumberReader(options.decimal_mark, file.usual_mark()));
  MILSERVE_RETURN_IF_ERROR(
      file.ForEachRow([&](Cells cells, size_t line) { return table.AddInstance(cells, line); }));
  return std::move(table).Finish();
}

}  // namespace milserve::client
