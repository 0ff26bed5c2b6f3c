"""The server's messages name flags. This puts the package's arguments in their place."""

import re
import shlex

# What follows a flag stands for {0}, and the same as a list for {1}.
_WITH_VALUE = {
    "keep": "keep_features={1}",
    "ignore": "Bags.from_frame(frame, ignore={1})",
    "covariates": "covariates={1}",
    "categorical": "the dtype category to {0!r}",
    "task": "task={0!r}",
    "group-by": "groups={0!r}",
    "missing-codes": "missing_codes={1}",
    "real-values": "real_values={1}",
    "sample-instances": "sample_instances={0}",
    "time-column": "Survival({1}, events=...)",
    "event-value": "Survival(times, events=..., event_value={0})",
}
_PLAIN = {
    "no-groups": "groups=False",
    "size-is-evidence": "size_is_evidence=True",
    "censored-column": "Survival(times, censored=...)",
    "event-column": "Survival(times, events=...)",
    "event-value": "event_value=",
    "group-by": "groups=",
}
_VALUE = r"(?:'[^']*'(?:\\''[^']*')*|[\w+.,:=/@%-]*[\w%])"
_FLAG = re.compile(rf'"([^"\n]*)"|--({"|".join(_WITH_VALUE)}) ({_VALUE})|--({"|".join(_PLAIN)})')


def _reworded(match: re.Match[str]) -> str:
    quoted, flag, value, plain = match.groups()
    if flag:
        (word,) = shlex.split(value)
        return _WITH_VALUE[flag].format(word, word.split(","))
    return _PLAIN[plain] if plain else f"'{quoted}'"


def in_keywords(message: str) -> str:
    return _FLAG.sub(_reworded, message)
