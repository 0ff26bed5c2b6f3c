// What each task is. Its mathematics is in core/outcome, and all other code asks its row.
#ifndef MILSERVE_CORE_FIGURES_TASKS_H_
#define MILSERVE_CORE_FIGURES_TASKS_H_

#include <string>

#include "absl/strings/string_view.h"
#include "milserve/v1/outcome.pb.h"

namespace milserve {

struct FigureKind;

inline constexpr absl::string_view kOutcomeUnit = "the outcome's unit";

struct TaskKind {
  // What a bag's outcome consists of: one class, several yes-or-no labels, a number, or a time and
  // whether an event ended it. That decides how it is read, stored, split, measured and shown.
  enum Form { kClass, kLabels, kNumber, kTime, kUnknown };

  bool one_class() const { return form == kClass; }
  bool labels() const { return form == kLabels; }
  bool number() const { return form == kNumber; }
  bool timed() const { return form == kTime; }
  // The figure that says how well the bags are ranked; `chance` is what guessing gives for it.
  const FigureKind& main() const;

  v1::Task task;
  Form form;
  int main_field;
  double chance = 0.5;
  // Of a bag's score.
  absl::string_view score_unit = "log-odds";
  // Before the name of a class or an outcome: where a high score is expected.
  const char* high_outcome = "in ";
  // What a page draws of its held-out predictions, as in v1::Part.
  const char* drawing = "curves";
  const char* drawing_title = "Curves";
};

// A task that this release does not know has the form kUnknown.
const TaskKind& TaskOf(v1::Task task);
inline const TaskKind& TaskOf(const v1::Outcome& outcome) { return TaskOf(outcome.task()); }
// Of a signature, a report, a job, or whatever else has an outcome().
const TaskKind& TaskOf(const auto& owner) { return TaskOf(owner.outcome()); }

// Whether a signature or a report has one score, which is that of the second of two classes.
bool HasTwoClasses(const auto& owner) {
  return TaskOf(owner).one_class() && owner.classes_size() == 2;
}

// Such as "regression". A task that this release does not know stays a number.
std::string TaskName(v1::Task task);

}  // namespace milserve

#endif  // MILSERVE_CORE_FIGURES_TASKS_H_
