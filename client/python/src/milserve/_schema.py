# mypy: disable-error-code="import-untyped"
"""The API's messages, made from descriptors at run time.

Modules from protoc would suit one range of protobuf versions, and would claim their names in the
pool that all packages share. `client/python/update-schema` writes api.binpb and words.txt.
"""

import functools
import re
from datetime import datetime, timezone
from importlib import resources
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Message: TypeAlias = Any

_POOL = descriptor_pool.DescriptorPool()
_FILES = descriptor_pb2.FileDescriptorSet.FromString((resources.files("milserve") / "api.binpb").read_bytes()).file
for _file in _FILES:
    _POOL.Add(_file)

_LINES = (resources.files("milserve") / "words.txt").read_text().splitlines()
WORDS = {name: "|".join(words) for name, *words in map(str.split, _LINES)}

# Protobuf 4.22 brought the first of these, and 6 dropped the second.
_class_of = getattr(message_factory, "GetMessageClass", None) or message_factory.MessageFactory(_POOL).GetPrototype

# The path and the description of every call, by its bare name.
METHODS: dict[str, tuple[str, Message]] = {
    method.name: (f"/{file.package}.{service.name}/{method.name}", method)
    for file in _FILES
    for service in file.service
    for method in service.method
}


@functools.cache
def message_class(name: str) -> Any:
    """`name` is a full name, or one in milserve.v1."""
    return _class_of(_POOL.FindMessageTypeByName(name.lstrip(".") if "." in name else f"milserve.v1.{name}"))


def enum_words(field: Any) -> dict[int, str]:
    """The values of an enum field as users write them: SCALING_COSINE is "cosine"."""
    prefix = re.sub("(?<!^)(?=[A-Z])", "_", field.enum_type.name).upper() + "_"
    return {value.number: value.name.removeprefix(prefix).lower() for value in field.enum_type.values}


def enum_word(message: Message, name: str) -> str:
    """A newer server may know more values."""
    return enum_words(message.DESCRIPTOR.fields_by_name[name]).get(getattr(message, name), "unknown")


def form_of(task: str | None) -> str | None:
    """What a bag's outcome consists of: "class", "labels", "number" or "time", as in core/figures/tasks.h."""
    return WORDS.get(task or "")


def optional(message: Message, name: str) -> Any:
    return getattr(message, name) if message.HasField(name) else None


def to_datetime(stamp: Message) -> datetime:
    return datetime.fromtimestamp(stamp.seconds + stamp.nanos / 1e9, timezone.utc)
