// The stems of ids: P1 is one of P1-a, and patient_7 of patient_7/slide0. No pattern of ids is
// known here; the outcomes show which stems are subjects.
#ifndef MILSERVE_CORE_CONVENTIONS_STEMS_H_
#define MILSERVE_CORE_CONVENTIONS_STEMS_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/conventions/column.h"

namespace milserve {

// Where some stem makes many small groups whose bags agree in outcome beyond chance: each bag's
// stem. That is the finest such, unless its groups agree again within a shorter one. Stems that are
// few and large, as those of classes and sites are, never count.
std::optional<TextColumn> FindStemGroups(BagList bags, const v1::Outcome& outcome);

// The ValueKeys of an id and of the parts of it that could be a subject's id. A whole id that only
// counts the bags, such as 7, is none.
std::vector<std::string> PartsOfId(const std::string& id);

}  // namespace milserve

#endif  // MILSERVE_CORE_CONVENTIONS_STEMS_H_
