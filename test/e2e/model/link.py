"""A replica's way to the API server: a FaultProxy that can be slow, and that lasts a long run."""

import contextlib
import http.client
import random
import time

from harness.proxy import FaultProxy


class _Connection(http.client.HTTPSConnection):
    """Goes back to `idle` when it is closed after a whole answer, which saves a handshake."""

    idle = answer = None

    def request(self, method, url, *rest):
        self.answer, self.watches = None, "watch=" in url
        super().request(method, url, *rest)

    def getresponse(self):
        self.answer = super().getresponse()
        return self.answer

    def close(self):
        if self.sock and self.answer and self.answer.isclosed() and not self.watches:
            self.answer = None
            self.idle.append(self)
        else:
            super().close()


class Link(FaultProxy):
    """`writes` has the "METHOD /path" of each write that was attempted."""

    def __init__(self, cluster):
        super().__init__(cluster)
        self.writes, self._idle, self._latency = [], [], 0

    def __exit__(self, *_):
        super().__exit__()
        for connection in list(self._idle):
            connection.close()

    def connect_upstream(self):
        with contextlib.suppress(IndexError):
            return self._idle.pop()
        connection = _Connection("127.0.0.1", self._upstream_port, context=self.trust)
        connection.idle = self._idle
        return connection

    def fault_for(self, request, body):
        if not request.startswith("GET "):
            self.writes.append(request.partition("?")[0])
        if self._latency:
            time.sleep(random.uniform(0, self._latency))
        fault = super().fault_for(request, body)
        self.requests.clear()
        return fault

    @contextlib.contextmanager
    def failing(self, pattern, **how):
        fault = self.inject(pattern, **how)
        try:
            yield
        finally:
            fault.release()
            with self._lock:
                self._faults.remove(fault)

    @contextlib.contextmanager
    def slow(self, most):
        """Each call waits up to that many seconds, so calls also overtake each other."""
        self._latency = most
        try:
            yield
        finally:
            self._latency = 0

    @contextlib.contextmanager
    def lagging(self, pattern):
        """The matching watches deliver nothing until the end, and lose nothing."""
        with contextlib.ExitStack() as held:
            for watch in self._open_watches(pattern):
                held.enter_context(watch.write_lock)
            yield
