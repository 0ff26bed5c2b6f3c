"""The client. Its calls are in `_calls`."""

from ._calls.answers import AnswerCalls
from ._calls.datasets import DatasetCalls
from ._calls.evidence import EvidenceCalls
from ._calls.learning import LearningCalls
from ._calls.reports import ReportCalls
from ._connection import Connection
from ._endpoint import Endpoint, FilePath
from ._progress import Progress
from ._schema import enum_word
from .errors import UnavailableError


class Client(LearningCalls, EvidenceCalls, ReportCalls, AnswerCalls, DatasetCalls):
    """Talks to a milserved. Threads may share it, and it can be pickled.

    Without `address` it reads MILSERVE_SERVER (default 127.0.0.1:50051) and the command line's other
    variables. `tls_ca`, `tls_cert` and `tls_key` are paths of PEM files, and imply `tls`. Without TLS, a
    token is sent only within this machine, unless `insecure_token` or MILSERVE_INSECURE_TOKEN allows more.

    `timeout` bounds each plain call in seconds, but neither streams nor jobs. If a server that has
    answered goes away or is full, calls that are safe to repeat are repeated for `retry_for` seconds.

    `progress` is True, False, or a function of the stage and the share done, which another thread may
    call. By default there is a bar in terminals and notebooks.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        tls: bool = False,
        tls_ca: FilePath | None = None,
        tls_cert: FilePath | None = None,
        tls_key: FilePath | None = None,
        token: str | None = None,
        token_file: FilePath | None = None,
        insecure_token: bool = False,
        timeout: float | None = 120,
        retry_for: float = 60,
        progress: Progress = None,
    ) -> None:
        endpoint = Endpoint(address or "", tls, tls_ca, tls_cert, tls_key, token_file, token, insecure_token)
        self._connection = Connection(endpoint.with_environment() if address is None else endpoint, timeout, retry_for)
        self._progress = progress

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self.address!r})"

    def __deepcopy__(self, memo: object) -> "Client":
        # scikit-learn's clone copies every parameter, and all clones can share one channel.
        return self

    def check_health(self) -> None:
        """Raises UnavailableError unless the server is serving."""
        if enum_word(self._connection.ask_once("Check"), "status") != "serving":
            raise UnavailableError(f"the server at {self.address} is not serving; it may be starting or stopping")
