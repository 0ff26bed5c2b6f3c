"""Plain HTTP against a server that was started with `--http`."""

import http.client
import json
import socket
from typing import Any, NamedTuple

HTTP = ["--http", "127.0.0.1:0"]
JSON = {"Content-Type": "application/json"}


class Answer(NamedTuple):
    status: int
    headers: Any
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def request(server, path, body=None, headers=JSON, method=None, tls=None, token=None):
    """A POST if there is a body, which may be a dict."""
    connection = (
        http.client.HTTPSConnection(server.http, timeout=120, context=tls)
        if tls
        else http.client.HTTPConnection(server.http, timeout=120)
    )
    body = json.dumps(body).encode() if isinstance(body, dict) else body
    headers = headers | ({"Authorization": f"Bearer {token}"} if token else {})
    try:
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())
    finally:
        connection.close()


def connect(address):
    host, port = address.rsplit(":", 1)
    return socket.create_connection((host, int(port)), timeout=120)


def head(path, length, *more):
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", "Content-Type: application/json", *more]
    return "\r\n".join([*lines, *([] if length is None else [f"Content-Length: {length}"]), "", ""]).encode()


def read_answer(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return Answer(response.status, response.headers, response.read())


def predict_body(bag, name="m"):
    return {
        "model": {"name": name},
        "bags": [{"instances": {"features": bag.shape[1], "values": bag.ravel().tolist()}}],
    }


def binary_inference(bag, outputs=("probabilities",)):
    """The body and headers of a request with a binary tensor."""
    tensor = {"name": "instances", "datatype": "FP32", "shape": bag.shape}
    tensor["parameters"] = {"binary_data_size": bag.nbytes}
    text = json.dumps({"inputs": [tensor], "outputs": [{"name": name} for name in outputs]}).encode()
    headers = {"Content-Type": "application/octet-stream", "Inference-Header-Content-Length": len(text)}
    return text + bag.tobytes(), headers
