"""Which columns of a frame are no features, and the groups that `Bags` offers to scikit-learn's splitters.

The words are those of core/conventions. The groups of a job are decided by the server.
"""

import re
from collections.abc import Sequence

from ._per_bag import Table
from ._schema import WORDS
from ._spelling import text_key, value_key

_SUBJECTS, _IDS = WORDS["kSubjectWords"], WORDS["kIdWords"]


def _joined(affixes: str) -> str:
    return f"({_SUBJECTS}|pt)({affixes})|({affixes})({_SUBJECTS}|pt)"


_WHOLE_NAME = re.compile(f"{_SUBJECTS}|{WORDS['kSubjectColumns']}|{_joined(_IDS)}|{_joined(WORDS['kNumberWords'])}")
_WITHIN_NAME = re.compile(rf"\b(({_SUBJECTS}) ({_IDS})|{_joined(_IDS)})\b")
_START_OF_ID = re.compile(r"TCGA-..-....(?=-)|(?P<word>\D+)\d+(?=[^a-z0-9])", re.ASCII | re.IGNORECASE)


def letters_of(column: object) -> str:
    return re.sub(r"[\W_]", "", text_key(str(column)))


def words_of(column: object) -> list[str]:
    return re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(column)).lower())


def names_a_site(column: object) -> bool:
    return any(re.fullmatch(rf"({WORDS['kSiteWords']})(id)?\d*", word) for word in words_of(column))


def names_a_subject(column: object) -> bool:
    return bool(_WHOLE_NAME.fullmatch(letters_of(column)) or _WITHIN_NAME.search(" ".join(words_of(column))))


def names_a_type(column: object) -> bool:
    return bool(re.fullmatch(WORDS["kTypeColumns"], letters_of(column)))


def _patient_in(bag_id: str) -> str:
    found = _START_OF_ID.match(bag_id.rpartition("/")[2])
    return found[0] if found and (found["word"] is None or names_a_subject(found["word"])) else ""


def named_subjects(ids: Sequence[str], columns: Table) -> tuple[str, ...] | None:
    """For each bag, the subject that a column or its id names."""
    if named := [column.cells for column in columns if names_a_subject(column.name)]:
        return min(named, key=lambda cells: len(set(map(value_key, cells))))
    patients = list(map(_patient_in, ids))
    return tuple(patient or own for patient, own in zip(patients, ids, strict=True)) if any(patients) else None
