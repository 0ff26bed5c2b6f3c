"""What milserve raises. The names follow gRPC's status codes."""


class MilserveError(Exception):
    """The base of all errors here. Its message names the cause."""


class InvalidArgumentError(MilserveError, ValueError):
    """A bag, a label or a setting is wrong. Rows and columns in the message count from 1."""


class NotFoundError(MilserveError, LookupError):
    """There is no such model, version, job or data set."""


class AlreadyExistsError(MilserveError):
    """The request id was used for another request."""


class FailedPreconditionError(MilserveError):
    """The call would undo a pin or break a name's callers, the data set is in use, or there is no store."""


class UnauthenticatedError(MilserveError):
    """The server wants a token, and was given none that it knows."""


class PermissionDeniedError(MilserveError):
    """The token's role is too low for the call."""


class ResourceExhaustedError(MilserveError):
    """The server is full, or one of its limits is passed."""


class UnavailableError(MilserveError, ConnectionError):
    """The server cannot be reached or started, or has gone away."""


class AbortedError(UnavailableError):
    """Another call came between, and this one changed nothing. The client has repeated it for `retry_for` seconds."""


class DeadlineExceededError(MilserveError, TimeoutError):
    """The answer did not come in time."""


class DataLossError(MilserveError):
    """A model file or a stored file is damaged."""


class JobError(MilserveError):
    """A job failed or was cancelled."""

    def __init__(self, message: str, job_id: str = "") -> None:
        super().__init__(message)
        self.job_id = job_id


class MilserveWarning(UserWarning):
    """There is an answer, and something to know about it."""


_BY_CODE: dict[str, type[MilserveError]] = {
    "INVALID_ARGUMENT": InvalidArgumentError,
    "NOT_FOUND": NotFoundError,
    "ALREADY_EXISTS": AlreadyExistsError,
    "FAILED_PRECONDITION": FailedPreconditionError,
    "UNAUTHENTICATED": UnauthenticatedError,
    "PERMISSION_DENIED": PermissionDeniedError,
    "RESOURCE_EXHAUSTED": ResourceExhaustedError,
    "UNAVAILABLE": UnavailableError,
    "ABORTED": AbortedError,
    "DEADLINE_EXCEEDED": DeadlineExceededError,
    "DATA_LOSS": DataLossError,
}


def error_of(code: str, message: str) -> MilserveError:
    """`code` is the name of a status code."""
    return _BY_CODE[code](message) if code in _BY_CODE else MilserveError(f"{code}: {message}")
