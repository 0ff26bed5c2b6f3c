#include "core/figures/tasks.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "core/figures/kinds.h"

namespace milserve {
namespace {

// client/python/update-schema copies the first two columns. The last row is for unknown tasks.
constexpr TaskKind kTasks[] = {
    {v1::TASK_CLASSES, TaskKind::kClass, v1::Figures::kAucFieldNumber},
    {v1::TASK_MULTILABEL, TaskKind::kLabels, v1::Figures::kMacroAucFieldNumber},
    {v1::TASK_REGRESSION, TaskKind::kNumber, v1::Figures::kSpearmanFieldNumber, 0, kOutcomeUnit,
     "with a higher ", "scatter", "Predictions"},
    {v1::TASK_SURVIVAL, TaskKind::kTime, v1::Figures::kCIndexFieldNumber, 0.5, "log hazard",
     "with a shorter ", "kaplan-meier", "Risk groups"},
    {{}, TaskKind::kUnknown, v1::Figures::kAucFieldNumber},
};
static_assert(std::size(kTasks) == v1::Task_ARRAYSIZE + 1);

}  // namespace

const FigureKind& TaskKind::main() const { return KindOfFigure(main_field); }

const TaskKind& TaskOf(v1::Task task) {
  return *std::ranges::find(kTasks, kTasks + v1::Task_ARRAYSIZE, task, &TaskKind::task);
}

std::string TaskName(v1::Task task) {
  if (!v1::Task_IsValid(task)) return std::to_string(task);
  return absl::AsciiStrToLower(v1::Task_Name(task).substr(std::size("TASK")));
}

}  // namespace milserve
