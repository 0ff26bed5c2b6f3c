"""When two of a user's texts mean the same, for what is counted or matched without a server."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)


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


def unify_spellings(texts: Sequence[str]) -> list[str]:
    """One spelling for all texts that share a `value_key`: the shortest of a number, and else the commonest."""
    counts = Counter(texts)
    ranked = sorted(counts, key=lambda text: (-len(text) if _NUMBER.fullmatch(text) else 0, counts[text], text))
    best = {value_key(text): text for text in ranked}
    return [best[value_key(text)] for text in texts]
