"""What all calls share: the connection, and how their arguments name models, jobs and data sets."""

import re
from typing import TypeAlias

from .._connection import Connection, Fields
from .._evaluations import Evaluation
from .._progress import Progress
from .._records import Dataset, Job, ModelId
from ..errors import InvalidArgumentError

# NAME, NAME:VERSION, or what another call returned.
ModelLike: TypeAlias = str | ModelId
# A job, its id, or the evaluation that it gave.
JobLike: TypeAlias = Job | Evaluation | str

_NAME = "[A-Za-z0-9][A-Za-z0-9._-]{0,127}"
_NAME_RULE = "1 to 128 letters, digits, '.', '_' and '-', starting with a letter or digit"


class Calls:
    _connection: Connection
    _progress: Progress

    @property
    def address(self) -> str:
        return self._connection.endpoint.address


def checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise InvalidArgumentError(f"the model's name comes first and is text, not a {type(name).__name__}")
    if not re.fullmatch(_NAME, name):
        raise InvalidArgumentError(f"a model's name is {_NAME_RULE}, not {name!r}")
    return name


def reference(model: ModelLike) -> Fields:
    """The fields of a ModelRef."""
    if isinstance(model, ModelId):
        return {"name": model.name, "version": model.version}
    if not isinstance(model, str) or ":" not in model:
        return {"name": checked_name(model)}
    name, _, version = model.partition(":")
    if not re.fullmatch("[1-9][0-9]{0,17}", version):
        raise InvalidArgumentError(f"a model is NAME or NAME:VERSION, with versions from 1, not {model!r}")
    return {"name": checked_name(name), "version": int(version)}


def id_of(thing: JobLike | Dataset) -> str:
    if isinstance(thing, Evaluation):
        return thing.job_id
    return thing if isinstance(thing, str) else thing.id
