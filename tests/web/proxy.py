"""A proxy on loopback, between the browser and the test's own server, that can be cut."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 32

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), None)
        self.upstream, self.url = upstream, f"http://127.0.0.1:{self.server_address[1]}/"
        self._open, self._is_cut = [], False

    def finish_request(self, client, address):
        with socket.create_connection(self.upstream) as server:
            self._open += [client, server]
            if not self._is_cut:
                answers = threading.Thread(target=_copy, args=(server, client), daemon=True)
                answers.start()
                _copy(client, server)
                answers.join()

    @contextmanager
    def cut(self):
        """Breaks every connection, and drops new ones until the block ends."""
        self._is_cut = True
        _hang_up(*self._open)
        yield
        self._is_cut = False


def _copy(source, sink):
    with suppress(OSError):
        while chunk := source.recv(1 << 16):
            sink.sendall(chunk)
    _hang_up(source, sink)


def _hang_up(*connections):
    for connection in connections:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


@contextmanager
def proxied(server):
    with Proxy(server.listener.getsockname()) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
