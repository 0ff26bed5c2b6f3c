"""When two of a user's texts mean the same. These are the server's rules, from core/base/spelling.h."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_SUBJECTS = "patient|case|subject|participant|donor|person|animal|individual|mouse|patienten|subj|pat"
_STEMS = f"{_SUBJECTS}|pt"
_IDS = "id|ids|uid|uuid|identifier|barcode|pseudonym|submitter"
_AFFIXES = f"{_IDS}|number|num|nbr|no|nr|code|name|key|idx|index"
_SUBJECT_COLUMN = re.compile(
    f"{_SUBJECTS}|pid|mrn|usubjid|patient[sxy]|subjects|(cases)?submitterid|bcrpatientbarcode"
    f"|({_STEMS})({_AFFIXES})|({_AFFIXES})({_STEMS})"
)
_SUBJECT_WORDS = re.compile(rf"\b(({_SUBJECTS}) ({_IDS})|({_STEMS})({_IDS})|({_IDS})({_STEMS}))\b")
_SUBJECT_IN_ID = re.compile(r"TCGA-..-....(?=-)|(?P<word>\D+)\d+(?=[^a-z0-9])", re.ASCII | re.IGNORECASE)
_NUISANCE_WORDS = re.compile(
    "(leiden|louvain)( .*)?|((.* )?(batch|site|clusters?|plate|scanner|hospital|institution|cohort|snn res)"
    "|((medical|study|seq|sequencing|cv) (.* )?)?(center|centre|run|lane|fold|split))"
    "(id)?( (id|no|nr|num|number|code|idx|index|label|name|model))?"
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


def _words_of(name: str) -> str:
    """In lower case, with spaces between them: seqBatch_ID gives seq batch id."""
    return " ".join(re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def names_a_subject(column: object) -> bool:
    """Whether a column of this name says whose the data is, as patient_id, SubjectID and donor do."""
    key = text_key(str(column)).translate(_WITHOUT_PUNCTUATION)
    return bool(_SUBJECT_COLUMN.fullmatch(key) or _SUBJECT_WORDS.search(_words_of(str(column))))


def _subject_in_id(bag_id: str) -> str:
    found = _SUBJECT_IN_ID.match(bag_id.rpartition("/")[2])
    return found[0] if found and (found["word"] is None or names_a_subject(found["word"])) else ""


def subjects_in_ids(bag_ids: Sequence[str]) -> list[str] | None:
    """The patients of ids such as TCGA-05-4250-01Z-00-DX1 and patient_007_node_2, if any id has one."""
    subjects = list(map(_subject_in_id, bag_ids))
    return [subject or own for subject, own in zip(subjects, bag_ids, strict=True)] if any(subjects) else None


def _names_a_numbered_nuisance(name_in_words: str) -> bool:
    """As in batch2, site_A and cluster_k10. Beside center, a letter is an axis."""
    words = [word.rstrip(string.digits) for word in name_in_words.split()]
    while words and len(words[-1]) < 2:
        words.pop()
    return bool(_NUISANCE_WORDS.fullmatch(" ".join(words))) and words[-1] not in ("center", "centre")


def find_nuisances(features: Sequence[str]) -> list[bool]:
    """For each feature, whether it is named like a batch, site, cluster or id. cluster_size is a measurement."""
    in_words = list(map(_words_of, features))
    numbered = list(map(_names_a_numbered_nuisance, in_words))
    # Where most features are numbered sites or clusters, those are what was measured.
    mostly_numbered = 2 * sum(numbered) > len(features)
    return [
        bool(_NUISANCE_WORDS.fullmatch(words))
        or name in ("id", "index")
        or words.endswith((" id", " idx"))
        or (is_numbered and not mostly_numbered)
        for name, words, is_numbered in zip(features, in_words, numbered, strict=True)
    ]


def unify_spellings(texts: Sequence[str]) -> list[str]:
    """One spelling for all texts that share a `value_key`: the shortest of a number, and else the commonest."""
    counts = Counter(texts)
    ranked = sorted(counts, key=lambda text: (-len(text) if _NUMBER.fullmatch(text) else 0, counts[text], text))
    best = {value_key(text): text for text in ranked}
    return [best[value_key(text)] for text in texts]
