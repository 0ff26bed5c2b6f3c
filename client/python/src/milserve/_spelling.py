"""When two of a user's texts mean the same. These are the server's rules, from core/base/spelling.h."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_SUBJECTS = "patient|case|subject|participant|donor|person|animal|individual"
_STEMS = f"{_SUBJECTS}|pat|pt|subj|mouse"
_AFFIXES = "identifier|barcode|number|code|name|uid|num|ids|id|no|nr"
_SUBJECT_COLUMN = re.compile(
    f"{_SUBJECTS}|pid|mrn|usubjid|bcrpatientbarcode|({_STEMS})({_AFFIXES})|({_AFFIXES})({_STEMS})"
)
_NUISANCE_COLUMN = re.compile(
    "(leiden|louvain)( .*)?|((.* )?(batch|site|clusters?|plate|scanner|hospital|institution|cohort)"
    "|center|centre|run|lane)(id)?( (id|no|nr|num|number|code|idx|index|label))?"
)
_WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation + " ")


def text_key(text: str) -> str:
    """Equal for texts that differ only in letter case, in the form of a letter or in their spaces."""
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).split())


def value_key(text: str) -> str:
    """As `text_key`, and also equal for one number in two notations, such as 1 and 1.0."""
    key = text_key(text)
    # Longer whole numbers, such as record numbers, would share one float.
    return repr(float(key) + 0.0) if _NUMBER.fullmatch(key) and abs(float(key)) < 2**53 else key


def number_of(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text.lower()) else None


def names_a_subject(column: object) -> bool:
    """Whether a column of this name says whose the data is, as patient_id, SubjectID and donor do."""
    return bool(_SUBJECT_COLUMN.fullmatch(text_key(str(column)).translate(_WITHOUT_PUNCTUATION)))


def names_a_nuisance(column: str) -> bool:
    """Whether it is named like a batch, site or cluster. The last word decides, so cluster_size is a measurement."""
    words = re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", column).lower())
    return bool(_NUISANCE_COLUMN.fullmatch(" ".join(words)))


def unify_spellings(texts: Sequence[str]) -> list[str]:
    """One spelling for all texts that share a `value_key`: the shortest of a number, and else the commonest."""
    counts = Counter(texts)
    ranked = sorted(counts, key=lambda text: (-len(text) if _NUMBER.fullmatch(text) else 0, counts[text], text))
    best = {value_key(text): text for text in ranked}
    return [best[value_key(text)] for text in texts]
