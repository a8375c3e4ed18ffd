"""A loopback proxy in front of the API server that misbehaves on request."""

import contextlib
import http.client
import http.server
import json
import re
import socket
import threading
from dataclasses import dataclass, field

from .process import eventually
from .serving import HttpsServer


def _status(code, reason="Injected"):
    status = {"apiVersion": "v1", "kind": "Status", "status": "Failure"}
    return {**status, "code": code, "reason": reason, "message": "injected by the test"}


@dataclass
class Fault:
    """What happens to the requests whose "METHOD /path?query" matches `pattern`."""

    pattern: str
    times: float = float("inf")
    skip: int = 0  # Let this many through first.
    hold: bool = False  # Wait for release() before anything else.
    status: int = 0  # Answer with this instead of forwarding.
    headers: dict = field(default_factory=dict)
    drop: bool = False  # Hang up instead of forwarding.
    lose_reply: bool = False  # Forward, then hang up.
    hits: int = 0
    released: threading.Event = field(default_factory=threading.Event)

    def release(self):
        """Ends the fault, and lets held requests go on."""
        self.times = 0
        self.released.set()


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    muted = False

    def log_message(self, *_):
        pass

    def handle(self):
        self.write_lock = threading.Lock()
        with contextlib.suppress(OSError, http.client.HTTPException):
            super().handle()

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.fault_for(f"{self.command} {self.path}", body)
        if fault.hold:
            fault.released.wait()
        if fault.status:
            self.reply(fault.status, fault.headers, json.dumps(_status(fault.status)).encode())
        elif fault.drop:
            self.close_connection = True
        else:
            self.forward(body, fault.lose_reply)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def forward(self, body, lose_reply):
        with contextlib.closing(self.server.connect_upstream()) as upstream:
            headers = {k: v for k, v in self.headers.items() if k.lower() != "accept-encoding"}
            upstream.request(self.command, self.path, body, headers)
            self.upstream_socket = upstream.sock
            response = upstream.getresponse()
            if lose_reply:
                self.close_connection = True
            elif response.status == 200 and re.search(r"[?&]watch=", self.path):
                self.stream(response)
            else:
                self.reply(response.status, {}, response.read())

    def reply(self, code, headers, body=None):
        self.send_response(code)
        framing = (
            {"Transfer-Encoding": "chunked"} if body is None else {"Content-Length": len(body)}
        )
        for name, value in {
            "Content-Type": "application/json",
            **framing,
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body or b"")

    def stream(self, response):
        self.close_connection = True
        self.reply(200, {})
        self.server.watches.append(self)
        try:
            with contextlib.suppress(OSError, http.client.HTTPException):
                for line in response:
                    self.send_chunk(line)
            self.send_chunk(b"")
            if self.muted:
                self.rfile.read()  # A silent peer does not hang up either.
        finally:
            self.server.watches.remove(self)

    def send_chunk(self, data):
        with self.write_lock:
            if not self.muted:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def end_watch(self):
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self.upstream_socket, socket.SHUT_RDWR)


class FaultProxy(HttpsServer):
    """A context manager. `requests` records each ("METHOD /path?query", body) it was sent."""

    def __init__(self, cluster):
        super().__init__(cluster, _Handler)
        self.requests, self.watches = [], []
        self._upstream_port = cluster.port
        self._faults, self._lock = [], threading.Lock()

    def __exit__(self, *_):
        super().__exit__()
        for fault in self._faults:
            fault.drop = True
            fault.release()
        self.end_watches()

    def connect_upstream(self):
        port, tls = self._upstream_port, self.trust
        return http.client.HTTPSConnection("127.0.0.1", port, context=tls)

    def fault_for(self, request, body):
        with self._lock:
            self.requests.append((request, body))
            for fault in self._faults:
                if fault.hits < fault.times and re.search(fault.pattern, request):
                    if fault.skip:
                        fault.skip -= 1
                        continue
                    fault.hits += 1
                    return fault
        return Fault("")

    def inject(self, pattern, **how):
        """Adds a Fault and returns it."""
        fault = Fault(pattern, **how)
        self._faults.append(fault)
        return fault

    def _open_watches(self, pattern):
        return [watch for watch in list(self.watches) if re.search(pattern, watch.path)]

    def mute_watches(self, pattern="", count=1):
        """Waits until `count` watches are open. They then stay open and say nothing more."""
        eventually(lambda: len(self._open_watches(pattern)) >= count)
        for watch in self._open_watches(pattern):
            watch.muted = True

    def end_watches(self, pattern="", expired=False):
        """Ends the open watches; if `expired`, with the 410 that comes inside a 200."""
        gone = json.dumps({"type": "ERROR", "object": _status(410, "Expired")}).encode() + b"\n"
        for watch in self._open_watches(pattern):
            watch.muted = False
            if expired:
                with contextlib.suppress(OSError):
                    watch.send_chunk(gone)
            watch.end_watch()
