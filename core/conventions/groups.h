// Which bags belong to one subject, and so stay on one side of every split.
#ifndef MILSERVE_CORE_CONVENTIONS_GROUPS_H_
#define MILSERVE_CORE_CONVENTIONS_GROUPS_H_

#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/conventions/column.h"

namespace milserve {

// Whether a column of this name says whose the data is, as patient_id, SubjectID and donor do.
bool NamesASubject(absl::string_view column);

// The one of `columns` that groups the bags: that whose groups hold those of the others, as a
// patient holds cases. None if no column keeps bags together that `owners` does not join anyway. An
// error if they cross each other.
absl::StatusOr<const TextColumn*> ChooseGroupColumn(std::span<const TextColumn> columns,
                                                    std::span<const std::string> owners = {});

// An error if a column without a role is an id, such as record_id, that small sets of bags share.
// Large sets are sites or batches. `is_key` says that it is an id, whatever its name.
absl::Status AskAboutRepeatedIds(const TextColumn& column, bool is_key = false);

// An error if some bags have a group and others do not.
absl::Status CheckAllGrouped(BagList bags, const std::string& column);

// The part of an id that names its patient: TCGA-05-4250 of TCGA-05-4250-01Z-00-DX1, or patient_007
// of patient_007_node_2. Empty if it has none.
std::string PatientInId(absl::string_view id);
bool HasPatientsInIds(BagList bags);

// An error if a model's bags were joined by a subject, and this id is that of one slide of one.
absl::Status RefuseSingleSlide(const std::string& id, const std::string& bag_by);

// For bags without groups: the patients in their ids, or else what FindStemGroups finds. The
// column's name says which, in words.
std::optional<TextColumn> FindGroupsInIds(BagList bags, const v1::Outcome& outcome);

}  // namespace milserve

#endif  // MILSERVE_CORE_CONVENTIONS_GROUPS_H_
