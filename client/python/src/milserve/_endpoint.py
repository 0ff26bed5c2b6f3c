# mypy: disable-error-code="import-untyped"
"""Where the server is, and how each side proves who it is."""

import ipaddress
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import grpc

from ._version import __version__
from .errors import InvalidArgumentError

FilePath: TypeAlias = str | os.PathLike[str]

DEFAULT_ADDRESS = "127.0.0.1:50051"
_MAX_MESSAGE_BYTES = 65 << 20
_MAX_PEM_BYTES = 4 << 20
_MAX_TOKEN_BYTES = 4096


def _read(path: FilePath, what: str, most: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        # Without the path, which may be a token or a key given in the wrong place.
        raise InvalidArgumentError(f"{what} must be the path of a readable file: {error.strerror}") from None
    if len(content) > most:
        raise InvalidArgumentError(f"{what}: {path} is longer than {most} bytes")
    return content


def _read_pem(path: FilePath | None, what: str) -> bytes | None:
    if path is None:
        return None
    pem = _read(path, what, _MAX_PEM_BYTES)
    if b"-----BEGIN " not in pem:
        raise InvalidArgumentError(f"{what}: {path} is not a PEM file, which has a -----BEGIN line")
    return pem


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() not in ("", "0", "false", "no", "off")


def _is_loopback(host_and_port: str) -> bool:
    host = re.sub(r":\d+$", "", host_and_port).strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _stays_on_this_machine(address: str) -> bool:
    if re.match(r"unix(-abstract)?:(?!\d+$)", address):
        return True
    return all(map(_is_loopback, re.sub("^(dns:(///)?|ipv[46]:)", "", address).split(",")))


@dataclass(frozen=True)
class Endpoint:
    address: str
    tls: bool
    tls_ca: FilePath | None
    tls_cert: FilePath | None
    tls_key: FilePath | None
    token_file: FilePath | None
    token: str | None = field(repr=False)
    insecure_token: bool = False

    @property
    def uses_tls(self) -> bool:
        return self.tls or self.tls_ca is not None or self.tls_cert is not None

    def with_environment(self) -> "Endpoint":
        """Fills what was not given from the variables of the command line."""
        return replace(
            self,
            address=os.environ.get("MILSERVE_SERVER") or DEFAULT_ADDRESS,
            tls=self.tls or _is_set("MILSERVE_TLS"),
            tls_ca=self.tls_ca or os.environ.get("MILSERVE_TLS_CA") or None,
            tls_cert=self.tls_cert or os.environ.get("MILSERVE_TLS_CERT") or None,
            tls_key=self.tls_key or os.environ.get("MILSERVE_TLS_KEY") or None,
            token_file=self.token_file or (None if self.token else os.environ.get("MILSERVE_TOKEN_FILE") or None),
        )

    @property
    def allows_insecure_token(self) -> bool:
        return self.insecure_token or _is_set("MILSERVE_INSECURE_TOKEN")

    def as_flags(self) -> dict[str, object]:
        """For the command line, without the token."""
        files = {"tls_ca": self.tls_ca, "tls_cert": self.tls_cert, "tls_key": self.tls_key}
        return {"server": self.address, "tls": self.tls, "insecure_token": self.allows_insecure_token, **files}

    def read_token(self) -> str | None:
        token = self.token
        if self.token_file is not None:
            if token is not None:
                raise InvalidArgumentError("give token or token_file, not both")
            token = _read(self.token_file, "token_file", _MAX_TOKEN_BYTES).decode("utf-8-sig", "replace")
        if token is not None and not re.fullmatch(f"[!-~]{{1,{_MAX_TOKEN_BYTES}}}", token.strip()):
            raise InvalidArgumentError("a token is one word of printable ASCII")
        return token and token.strip()

    def metadata(self) -> tuple[tuple[str, str], ...]:
        if (token := self.read_token()) is None:
            return ()
        if not (self.uses_tls or self.allows_insecure_token or _stays_on_this_machine(self.address)):
            raise InvalidArgumentError(
                f"without TLS, anyone on the way to {self.address} could read the token; give tls=True or tls_ca, "
                "or on a network that you trust insecure_token=True (or MILSERVE_INSECURE_TOKEN=1)"
            )
        return (("authorization", f"Bearer {token}"),)

    def open_channel(self) -> Any:
        if not self.address or self.address.startswith(("http://", "https://")):
            raise InvalidArgumentError(f"the server's address is HOST:PORT, not {self.address!r}")
        if (self.tls_cert is None) != (self.tls_key is None):
            raise InvalidArgumentError("mutual TLS needs both tls_cert and tls_key")
        options = [
            ("grpc.max_receive_message_length", _MAX_MESSAGE_BYTES),
            ("grpc.primary_user_agent", f"milserve-python/{__version__}"),
            # Otherwise a new client inherits the failures of an older one to the same address.
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            # Despite its name, the time that one attempt to connect may take.
            ("grpc.min_reconnect_backoff_ms", 5000),
            # Notices a server that vanished during a watch. Many proxies refuse pings under five minutes apart.
            ("grpc.keepalive_time_ms", 330_000),
            ("grpc.http2.max_pings_without_data", 0),
            # Clusters often set http_proxy, and a proxy cannot reach this machine's loopback.
            ("grpc.enable_http_proxy", int(not _stays_on_this_machine(self.address))),
        ]
        if not self.uses_tls:
            return grpc.insecure_channel(self.address, options)
        credentials = grpc.ssl_channel_credentials(
            _read_pem(self.tls_ca, "tls_ca"), _read_pem(self.tls_key, "tls_key"), _read_pem(self.tls_cert, "tls_cert")
        )
        return grpc.secure_channel(self.address, credentials, options)
