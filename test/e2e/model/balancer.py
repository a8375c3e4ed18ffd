"""Stands for the Service, but picks a replica for each review and not for each connection."""

import contextlib
import http.client
import http.server
import select

from harness.serving import HttpsServer


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def log_message(self, *_):
        pass

    def handle(self):
        self.connections = {}
        with contextlib.suppress(OSError, http.client.HTTPException):
            super().handle()
        for connection in self.connections.values():
            connection.close()

    def do_POST(self):
        review = self.rfile.read(int(self.headers["Content-Length"]))
        port = self.server.random.choice(self.server.endpoints)
        if port not in self.connections:
            self.connections[port] = http.client.HTTPSConnection(
                "127.0.0.1", port, context=self.server.trust, timeout=30
            )
        connection = self.connections[port]
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()  # The replica has hung up since. It opens again by itself.
        try:
            connection.request("POST", self.path, review, {"Content-Type": "application/json"})
            response = connection.getresponse()
            status, body = response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            status, body = 502, f"replica {port}: {error!r}".encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if status == 200 else "text/plain")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


class Balancer(HttpsServer):
    """A context manager. `endpoints` are the ports of the replicas that count as ready."""

    def __init__(self, cluster, endpoints, random):
        super().__init__(cluster, _Handler)
        self.endpoints, self.random = endpoints, random
