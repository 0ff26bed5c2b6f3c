// How often an evaluation's intervals hold the truth, and its tests cry wolf.
#ifndef MILSERVE_TESTS_CORE_COVERAGE_TRIAL_H_
#define MILSERVE_TESTS_CORE_COVERAGE_TRIAL_H_

#include <map>
#include <string>

#include "tests/core/simulated_study.h"

namespace milserve {

struct Rate {
  void Add(bool hit) {
    hits += hit;
    ++runs;
  }
  double share() const { return hits / runs; }

  double hits = 0;
  double runs = 0;
};

// Each by name. The truth is what models of such a study reach on new groups, on average.
struct Coverage {
  // "auc", "pooled auc", "difference auc", "hazard ratio", ...
  std::map<std::string, Rate> intervals;
  // Those of p < 0.05, in a design without signal.
  std::map<std::string, Rate> false_alarms;
  // That of the test against chance, in a design with signal.
  Rate power;
};

Coverage MeasureCoverage(const StudyDesign& design, size_t runs, Random random);

}  // namespace milserve

#endif  // MILSERVE_TESTS_CORE_COVERAGE_TRIAL_H_
