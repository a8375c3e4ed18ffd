"""A TCP relay on loopback, to stand for a Service or a forward proxy."""

import contextlib
import socket
import socketserver
import threading

from .process import eventually
from .serving import InBackground


def _pump(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        client = self.request
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self.server.route(client))) as upstream,
        ):
            for end in (client, upstream):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.server.clients.add(client)
            threading.Thread(target=_pump, args=(upstream, client), daemon=True).start()
            _pump(client, upstream)
            upstream.shutdown(socket.SHUT_RDWR)
        self.server.clients.discard(client)


class Relay(InBackground, socketserver.ThreadingTCPServer):
    """A context manager. route(client socket) gives the loopback port for each new connection."""

    daemon_threads = True

    def __init__(self, route):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.route, self.clients = route, set()
        self.port = self.server_address[1]

    def hang_up(self):
        """Ends every connection, and returns once the clients know it."""
        clients = set(self.clients)
        for client in clients:
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_WR)
        eventually(lambda: not clients & self.clients)
