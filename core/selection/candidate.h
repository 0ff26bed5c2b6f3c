#ifndef MILSERVE_CORE_SELECTION_CANDIDATE_H_
#define MILSERVE_CORE_SELECTION_CANDIDATE_H_

#include <span>
#include <string>
#include <vector>

#include "core/member/learner.h"
#include "core/preprocess/fit.h"

namespace milserve {

// One way to make a member.
struct Candidate {
  PreprocessPlan preprocess;
  LearnerPtr learner;

  std::string Describe() const { return learner->Describe() + "; " + preprocess.Describe(); }
};

// For each score, the candidates to fit for it.
using CandidateTable = std::vector<std::vector<Candidate>>;

// The distinct plans in a table, in order of appearance.
std::vector<PreprocessPlan> PlansOf(const CandidateTable& table);

// Counted work, in units of about a second on one current core. It bounds the search and
// forecasts the running time without reading a clock.
class WorkModel {
 public:
  explicit WorkModel(std::span<const BagView> bags);

  // Whether learners see every instance.
  bool complete() const { return complete_; }
  // Of one learner's own fit; of preprocessing and starts for all; and of everything.
  double OfFit(const Candidate& candidate) const;
  double OfPreparation(const CandidateTable& table) const;
  double Total(const CandidateTable& table) const;

  // The most memory that fitting the table takes on that many threads, roughly.
  size_t Bytes(const CandidateTable& table, size_t threads) const;
  // The floats of all its members.
  size_t ModelFloats(const CandidateTable& table) const;

 private:
  FitSize SizeUnder(const PreprocessPlan& plan) const;

  FitSize size_;
  double instances_ = 0;
  bool complete_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_CANDIDATE_H_
