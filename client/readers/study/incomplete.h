#ifndef MILSERVE_CLIENT_READERS_STUDY_INCOMPLETE_H_
#define MILSERVE_CLIENT_READERS_STUDY_INCOMPLETE_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/cpp/bag_collection.h"
#include "client/readers/read_options.h"

namespace milserve::client {

// Gathers all that --drop-incomplete would leave out, so that one error lists it.
class IncompleteBags {
 public:
  IncompleteBags(BagCollection& data, const ReadOptions& options)
      : data_(data), options_(options) {}

  // Whether an incomplete bag is kept with a fault, and is no error of the whole.
  bool FailsSingleBags() const { return options_.keep_going && !options_.drop_incomplete; }

  // Adds "2 NOUNs with LACK: IDS", unless there are none.
  void Note(const std::vector<std::string>& ids, const char* noun, const std::string& lack);
  // Notes the bags that pass `test`, and drops or fails them if the options say so. False if none
  // does.
  bool Drop(const std::string& lack, absl::FunctionRef<bool(const Bag&)> test);
  void DropWithoutOutcome();
  // An error if those that it would drop are mostly of one outcome.
  absl::Status DropWithoutCovariates();

  // The error, or else a warning for each fault.
  absl::Status Finish();

 private:
  BagCollection& data_;
  const ReadOptions& options_;
  std::vector<std::string> faults_;
  bool imputing_helps_ = false;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_STUDY_INCOMPLETE_H_
