# mypy: disable-error-code="import-untyped"
"""Makes calls, repeats those that may pass, and turns statuses into errors."""

import random
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

import grpc

from . import errors
from ._endpoint import Endpoint
from ._schema import METHODS, Message, message_class

Fields: TypeAlias = dict[str, Any]
T = TypeVar("T")

_PAGE_SIZE = 1000
# How gRPC ends a call that a stopping server cuts off, or takes no more.
_CUT_OFF = ("CANCELLED", "UNKNOWN", "INTERNAL")


class Connection:
    """Threads may share it."""

    def __init__(self, endpoint: Endpoint, timeout: float | None, retry_for: float) -> None:
        self.endpoint = endpoint
        self.timeout = timeout
        self.retry_for = retry_for
        self.closed = False
        self._metadata = endpoint.metadata()
        self._channel = endpoint.open_channel()
        self._reached = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, (self.endpoint, self.timeout, self.retry_for)

    def close(self) -> None:
        self.closed = True
        self._channel.close()

    def repeat(self, attempt: Callable[[], T], *, safe: bool = True) -> T:
        """Repeats work that failed for a cause that may pass. A server that was never reached is an error at once.

        Work that is not `safe` to do twice is repeated only after ABORTED, which says that nothing changed.
        """
        give_up = None
        pause = 0.05
        while True:
            try:
                return attempt()
            except (errors.UnavailableError, errors.ResourceExhaustedError) as error:
                may_pass = isinstance(error, errors.UnavailableError) or "later" in str(error)
                may_repeat = safe or isinstance(error, errors.AbortedError)
                give_up = give_up or time.monotonic() + self.retry_for
                if not (may_pass and may_repeat and self._reached) or time.monotonic() >= give_up:
                    raise
            # Clients that were turned away together should not return together.
            time.sleep(pause * random.SystemRandom().uniform(0.5, 1))
            pause = min(2 * pause, 2)

    def ask(self, method: str, /, **request: Any) -> Message:
        """A call with one request and one answer, which is safe to repeat."""
        return self.repeat(lambda: self.ask_once(method, **request))

    def change(self, method: str, /, **request: Any) -> Message:
        """As `ask`, for a call that must not take effect twice."""
        return self.repeat(lambda: self.ask_once(method, **request), safe=False)

    def ask_once(self, method: str, /, **request: Any) -> Message:
        (answer,) = self.call(method, [request], self.timeout)
        return answer

    def ask_for_all(self, method: str, items: str) -> list[Message]:
        """Every page of a list."""
        page = self.ask(method, page_size=_PAGE_SIZE)
        found = list(getattr(page, items))
        while page.next_page_token:
            page = self.ask(method, page_size=_PAGE_SIZE, page_token=page.next_page_token)
            found += getattr(page, items)
        return found

    def call(
        self, method: str, requests: Iterable[Fields], timeout: float | None = None
    ) -> Generator[Message, None, None]:
        """Any kind of call, once. A stream of requests is drawn on another thread. Leaving early cancels it."""
        if self.closed:
            raise errors.FailedPreconditionError("the client is closed, as it is after its `with` block")
        path, described = METHODS[method]
        request_class = message_class(described.input_type)
        failures: list[Exception] = []

        def messages() -> Iterator[Message]:
            try:
                yield from (request_class(**fields) for fields in requests)
            except Exception as failure:
                # gRPC would log it and raise something else.
                failures.append(failure)
                raise

        kind = "_".join(
            "stream" if one else "unary" for one in (described.client_streaming, described.server_streaming)
        )
        rpc = getattr(self._channel, kind)(
            path, request_class.SerializeToString, message_class(described.output_type).FromString
        )
        sent = messages() if described.client_streaming else request_class(**next(iter(requests)))
        stream = None
        try:
            answer = rpc(sent, timeout=timeout, metadata=self._metadata)
            stream = answer if described.server_streaming else None
            for message in [answer] if stream is None else stream:
                self._reached = True
                yield message
        except grpc.RpcError as error:
            raise (failures[0] if failures else self._explain(error)) from None
        finally:
            if stream is not None:
                stream.cancel()

    def _explain(self, error: Any) -> errors.MilserveError:
        code, text = error.code().name, error.details() or ""
        address = self.endpoint.address
        # milserved names every request that it answers.
        answered = any(key == "x-request-id" for key, _ in error.trailing_metadata() or ())
        self._reached = self._reached or answered
        if code == "UNAUTHENTICATED" and not self._metadata:
            text += "; give token or token_file"
        elif code == "DEADLINE_EXCEEDED" and not answered:
            text = f"the server at {address} did not answer in time"
        elif code in _CUT_OFF and (code == "CANCELLED" or not answered) and not self.closed:
            self._reached = self._reached or code == "CANCELLED"
            code, text = "UNAVAILABLE", f"the server at {address} broke off the call: {text}"
        elif code == "UNAVAILABLE" and not answered:
            text = f"lost the server at {address}: {text}" if self._reached else self._advise(text)
        return errors.error_of(code, text)

    def _advise(self, cause: str) -> str:
        if "refused" in cause or "DNS" in cause or "lookup" in cause:
            advice = "Start milserved and give its address, or use milserve.local()"
        elif self.endpoint.uses_tls:
            advice = "Check the address and tls_ca, that the server uses TLS, and whether it wants tls_cert"
        else:
            advice = "Check the address, and whether the server wants TLS"
        return f"cannot reach a server at {self.endpoint.address}. {advice}. ({cause})"
