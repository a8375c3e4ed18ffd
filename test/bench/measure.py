"""What the parts share: how much load to send, timing a command, and printing a table."""

import datetime
import statistics
import subprocess
import time

from harness.process import eventually
from harness.webhook import BINARY

ROUNDS = 5
CONNECTIONS = 16


def row(*cells):
    print("| " + " | ".join(str(cell) for cell in cells) + " |", flush=True)


def table(*headings):
    print()
    row(*headings)
    row(*["---"] * len(headings))


def micros(seconds):
    return f"{seconds * 1e6:,.0f} µs"


def is_for_a_job(call):
    return call["verb"] != "watch" and "namespace" in call.get("objectRef", {})


def finished_at(call):
    return datetime.datetime.strptime(call["stageTimestamp"], "%Y-%m-%dT%H:%M:%S.%fZ")


def timed(*argv):
    def once():
        started = time.monotonic()
        status = subprocess.run([BINARY, *argv], stdout=subprocess.DEVNULL, check=False).returncode
        assert status in (0, 1), f"{argv[0]} could not run"
        return time.monotonic() - started

    return f"{statistics.median(once() for _ in range(3)):.3f} s"


def wait_for_reconciler(ours):
    def quiet():
        before = ours.webhook.metric("reconciles_total")
        time.sleep(1)
        return ours.webhook.metric("reconciles_total") == before

    eventually(quiet, 600)
