"""A proxy on loopback that stands for a long or a slow link."""

import contextlib
import queue
import socket
import threading
import time


class Link:
    """Delays each direction by half of `round_trip`. With `hold_after`, each connection passes that many
    bytes to the server, and the rest only after `release`."""

    def __init__(self, target, round_trip=0.0, hold_after=None):
        host, port = target.rsplit(":", 1)
        self._target, self._delay, self._hold_after = (host, int(port)), round_trip / 2, hold_after
        self._released = threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._start(self._accept)

    def release(self):
        self._released.set()

    @staticmethod
    def _start(work, *arguments):
        def quietly():
            with contextlib.suppress(OSError):
                work(*arguments)

        threading.Thread(target=quietly, daemon=True).start()

    def _accept(self):
        while True:
            client, server = self._listener.accept()[0], socket.create_connection(self._target)
            self._sockets += [client, server]
            for source, sink, free in ((client, server, self._hold_after), (server, client, None)):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                in_flight = queue.SimpleQueue()
                self._start(self._receive, source, in_flight)
                self._start(self._send, sink, in_flight, free)

    def _receive(self, source, in_flight):
        try:
            while data := source.recv(1 << 20):
                in_flight.put((time.monotonic() + self._delay, data))
        finally:
            in_flight.put(None)

    def _send(self, sink, in_flight, free):
        for due, data in iter(in_flight.get, None):
            time.sleep(max(0, due - time.monotonic()))
            if free is not None and len(data) > free:
                sink.sendall(data[:free])
                self._released.wait()
                data, free = data[free:], None
            sink.sendall(data)
            free = free and free - len(data)
        sink.shutdown(socket.SHUT_WR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.release()
        for one in self._sockets:
            with contextlib.suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
            one.close()
