"""Keyword arguments to TrainingSettings and back. The descriptors say which settings exist."""

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

from ._schema import Message, enum_word, enum_words, message_class
from ._text import listed, to_text
from .errors import InvalidArgumentError

_FIELDS = message_class("TrainingSettings").DESCRIPTOR.fields_by_name
# A field that is a message holds the settings of the algorithm that it is named after.
_ALGORITHMS = {name: field.message_type.fields_by_name for name, field in _FIELDS.items() if field.message_type}
_COMMON = [name for name in _FIELDS if name not in _ALGORITHMS]
# What the descriptors cannot say of the algorithm "auto".
_USUAL_PAPER = "misboost"


def whole_number(value: object, what: str, least: int = 0, bits: int = 32) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) < 1 << bits:
        raise InvalidArgumentError(f"{what} takes a whole number from {least} and below 2**{bits}, not {value!r}")
    return int(value)


def _unknown(key: str) -> InvalidArgumentError:
    own = "".join(f"; for {algorithm}: {', '.join(fields)}" for algorithm, fields in _ALGORITHMS.items())
    return InvalidArgumentError(f"there is no setting {key!r}. The settings are {', '.join(_COMMON)}{own}")


def _convert(field: Any, value: Any) -> object:
    if field.enum_type:
        choices = {word: number for number, word in enum_words(field).items() if word != "unspecified"}
        if (word := str(value).lower().replace("-", "")) not in choices:
            raise InvalidArgumentError(f"{field.name} takes one of {listed(choices)}, not {value!r}")
        return choices[word]
    if field.type == field.TYPE_STRING:
        return to_text(value, field.name)
    if field.type == field.TYPE_BOOL:
        if value not in (True, False):
            raise InvalidArgumentError(f"{field.name} takes True or False, not {value!r}")
        return bool(value)
    if field.type == field.TYPE_DOUBLE:
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
            raise InvalidArgumentError(f"{field.name} takes a finite number, not {value!r}")
        return float(value)
    return whole_number(value, field.name, bits=64 if field.type == field.TYPE_UINT64 else 32)


def _is_list(value: object) -> bool:
    """Descriptors say it in different ways in different versions of protobuf."""
    return hasattr(value, "extend")


def _assign(message: Message, key: str, value: object) -> None:
    if value is None:
        return
    field = message.DESCRIPTOR.fields_by_name[key]
    if _is_list(getattr(message, key)):
        items = value if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]
        getattr(message, key)[:] = [_convert(field, item) for item in items]
    else:
        setattr(message, key, _convert(field, value))


def _owners(key: str, value: object) -> list[str]:
    """The algorithms that a key could be meant for."""
    if key in _ALGORITHMS:
        if not isinstance(value, Mapping):
            raise InvalidArgumentError(f"{key} takes a dict of its settings, not {value!r}")
        if strange := [name for name in value if name not in _ALGORITHMS[key]]:
            raise _unknown(f"{key}.{strange[0]}")
        return [key]
    owners = [algorithm for algorithm, fields in _ALGORITHMS.items() if key in fields]
    if not owners:
        raise _unknown(key)
    return owners


def _in_use(settings: Message, owners: Mapping[str, list[str]]) -> set[str]:
    if (algorithm := enum_word(settings, "algorithm")) != "auto":
        return {algorithm}
    if enum_word(settings, "recipe") == "tuned":
        return set(_ALGORITHMS)
    # The paper recipe runs one algorithm: that whose own settings are given.
    named = {algorithms[0] for algorithms in owners.values() if len(algorithms) == 1}
    return named if len(named) == 1 else {_USUAL_PAPER}


def to_message(given: Mapping[str, Any]) -> Message:
    """A bare key goes to each algorithm in use that has it, and `jc2mil={...}` to one. None sets nothing."""
    settings = message_class("TrainingSettings")()
    for key in given.keys() & _COMMON:
        _assign(settings, key, given[key])
    owners = {key: _owners(key, value) for key, value in given.items() if key not in _COMMON and value is not None}
    in_use = _in_use(settings, owners)
    for key in sorted(owners, key=_ALGORITHMS.__contains__):
        if not (users := in_use.intersection(owners[key])):
            raise InvalidArgumentError(
                f"{key} is for {', '.join(owners[key])}, but the algorithm is {', '.join(sorted(in_use))}"
            )
        for algorithm in users:
            for name, value in (given[key] if key in _ALGORITHMS else {key: given[key]}).items():
                _assign(getattr(settings, algorithm), name, value)
    return settings


def imputes(settings: Message) -> bool:
    return enum_word(settings, "missing") == "impute"


def to_keywords(settings: Message) -> dict[str, Any]:
    keywords: dict[str, Any] = {}
    for field, value in settings.ListFields():
        if field.message_type:
            keywords[field.name] = to_keywords(value)
        elif _is_list(value):
            keywords[field.name] = list(value)
        else:
            keywords[field.name] = enum_word(settings, field.name) if field.enum_type else value
    return keywords
