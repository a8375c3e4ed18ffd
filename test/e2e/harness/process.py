"""Child processes, ports and waiting."""

import contextlib
import os
import random
import shutil
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parents[3]


def require(*tools):
    """Skips the test when a tool is not on PATH. In CI that would hide a gap, so it fails."""
    missing = [tool for tool in tools if not shutil.which(tool)]
    if missing:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"not on PATH: {', '.join(missing)}")


# Below the range that the kernel gives to outgoing connections, which could take a port.
PORTS = range(10300, 30300)
PORTS_PER_BLOCK = 50

_claims, _unused_ports, _ports_lock = [], [], threading.Lock()


def _claim_ports():
    """A block of ports that no other test process uses until this one has ended.

    The claim is a UDP socket on the block's first port. It is in no TCP server's way, only one
    process can have it, and the kernel releases it however that process ends.
    """
    firsts = PORTS[::PORTS_PER_BLOCK]
    for first in random.SystemRandom().sample(firsts, len(firsts)):
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", first))
        except OSError:
            claim.close()
        else:
            _claims.append(claim)
            return range(first, first + PORTS_PER_BLOCK)
    raise OSError(f"every port from {PORTS[0]} to {PORTS[-1]} is claimed")


def free_port():
    """A free loopback port. No test process hands it out again, even while nothing listens."""
    with _ports_lock:
        while True:
            if not _unused_ports:
                _unused_ports.extend(_claim_ports())
            port = _unused_ports.pop()
            with socket.socket() as probe, contextlib.suppress(OSError):
                probe.bind(("127.0.0.1", port))
                return port


def eventually(check, timeout=20, longest_pause=0.25):
    """Returns the first true result of check(), which may also fail by assertion until then.

    The default leaves room for a busy machine. It is shorter than the life of a watch, whose
    renewal could hide a missed change.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.01
    while True:
        last_try = time.monotonic() > deadline
        try:
            if result := check():
                return result
        except AssertionError:
            if last_try:
                raise
        else:
            assert not last_try, f"still {result!r} after {timeout} s"
        time.sleep(pause)
        pause = min(pause * 1.5, longest_pause)


class Process:
    """A child whose output is appended to a file."""

    def __init__(self, argv, log, env=None):
        self.log = Path(log)
        with self.log.open("ab") as output:
            self.child = subprocess.Popen(
                [str(word) for word in argv],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**os.environ, **(env or {})},
            )

    @property
    def running(self):
        return self.child.poll() is None

    def output(self):
        return self.log.read_text(errors="replace")

    def wait_until(self, ready, timeout=90):
        """Waits for ready(), but not for a child that has died."""

        def check():
            if not self.running:
                status = self.child.returncode
                pytest.fail(f"{self.child.args[0]} exited with {status}:\n{self.output()[-4000:]}")
            return ready()

        eventually(check, timeout)

    def stop(self, how=signal.SIGKILL, timeout=30):
        """Returns the exit status. A child that outlasts the timeout is killed."""
        self.child.send_signal(how)
        try:
            return self.child.wait(timeout)
        except subprocess.TimeoutExpired:
            self.child.kill()
            return self.child.wait()


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
