"""The servers that are measured, and the measuring."""

import contextlib
import ctypes
import json
import os
import re
import subprocess
import time
from pathlib import Path

from harness.api import SECRET
from harness.process import Process, eventually, free_port, listening
from harness.spark_operator import store_certificate
from harness.webhook import BINARY, Webhook

PROGRAMS = BINARY.parent / "test/bench"
OPERATOR = os.environ.get("OPERATOR")


class Target:
    def __init__(self, name, process, port, path="/mutate"):
        self.name, self.pid, self.port, self.path = name, process.child.pid, port, path

    def cpu(self):
        """Seconds of user and system time, from the process's own CPU clock."""
        clock = ctypes.c_int()
        assert ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock)) == 0
        return time.clock_gettime(clock.value)

    def megabytes(self, field="VmRSS"):
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024

    def answers(self, reviews):
        argv = [PROGRAMS / "load", str(self.port), self.path, "1", "1", reviews]
        return subprocess.run(argv, capture_output=True, check=False).returncode == 0

    def load(self, reviews, connections, requests):
        """Latency percentiles and the server's CPU for each request, all in seconds."""
        argv = [PROGRAMS / "load", self.port, self.path, connections, requests, reviews]
        before = self.cpu()
        output = subprocess.check_output([str(word) for word in argv], timeout=600)
        result = json.loads(output)
        return result | {"cpu": (self.cpu() - before) / result["requests"]}


@contextlib.contextmanager
def spark_gang(chart, *flags):
    """With its default flags and logging. `webhook` is the harness's handle on it."""
    webhook = Webhook(chart, *flags)
    started = time.monotonic()
    try:
        webhook.start(wait=False)
        eventually(webhook.ready, 600)
        target = Target("spark-gang", webhook.process, webhook.port)
        target.webhook, target.start_up = webhook, time.monotonic() - started
        yield target
    finally:
        webhook.stop()


@contextlib.contextmanager
def _running(cluster, name, argv, port, path):
    env = {"KUBECONFIG": str(cluster.kubeconfig)}
    process = Process(argv, cluster.directory / f"{name}.log", env)
    try:
        process.wait_until(lambda: listening(port))
        yield Target(name, process, port, path)
    finally:
        process.stop()


def floor(cluster):
    port = free_port()
    argv = [PROGRAMS / "floor", f"127.0.0.1:{port}", cluster.cert, cluster.key]
    return _running(cluster, "floor", argv, port, "/mutate")


def operator(cluster):
    """spark-operator's webhook, or None without $OPERATOR."""
    if not OPERATOR:
        return contextlib.nullcontext()
    if not cluster.api.get(SECRET, "spark-operator-webhook-certs", "spark-operator"):
        store_certificate(cluster)
    port = free_port()
    argv = [OPERATOR, "webhook", "start", "--namespaces=default", "--enable-cert-manager"]
    argv += [f"--webhook-port={port}", f"--webhook-cert-dir={cluster.directory}/operator"]
    argv += ["--health-probe-bind-address=0"]
    return _running(cluster, "operator", argv, port, "/mutate--v1-pod")
