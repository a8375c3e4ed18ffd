"""`jobs`, `queues` and `doctor` against a server: rights, watching, silence and terminals."""

import contextlib
import os
import pty
import socket
import subprocess

import pytest
from harness import build
from harness.process import Process, eventually
from harness.status import Status
from test_doctor_support import kubeconfig_with, may_list, start_job

COMMANDS = ["jobs", "queues", "doctor"]


def status_of(ns, kubeconfig=None):
    return Status(f"--kubeconfig={kubeconfig or ns.cluster.kubeconfig}", "-n", ns.name)


@pytest.mark.parametrize("hidden", ["pods", "podgroups", "sparkapplications"])
def test_a_user_who_cannot_look_is_told_which_right_is_missing(ns, hidden):
    start_job(ns)
    rules = may_list(*{"pods", "podgroups", "sparkapplications"} - {hidden})
    status = status_of(ns, kubeconfig_with(ns, rules))
    eventually(lambda: f"may not list {hidden}" in status.run("jobs").stderr)
    for command in COMMANDS:
        result = status.run(command)
        assert result.returncode == 2
        assert "No problems" not in result.stdout
        assert f"may not list {hidden}" in result.stderr


def test_a_tenant_sees_its_own_part_of_a_queue(ns):
    start_job(ns)
    start_job(ns, build.application("next"), node=None, phase="Pending")
    tenant = status_of(ns, kubeconfig_with(ns, may_list("pods", "podgroups", "sparkapplications")))
    assert "place" not in eventually(tenant.jobs)["next"]
    queue = tenant.queues()["myqueue"]
    assert (queue["used"]["cpu"], queue.get("problem")) == ("2", None)
    assert "what others reserve is left out" in tenant.text("queues")
    assert tenant.run("jobs", "-A").returncode == 2


def test_watch_prints_again_after_a_change(ns, tmp_path):
    run = start_job(ns, node=None)
    watch = Process(status_of(ns).command("jobs", "--watch"), tmp_path / "output")
    try:
        watch.wait_until(lambda: "Waiting" in watch.output(), 20)
        ns.api.bind(run.pod, "big")
        watch.wait_until(lambda: "Starting" in watch.output(), 20)
        assert watch.output().count("EXECUTORS") == 2
        assert "\x1b" not in watch.output()
    finally:
        watch.stop()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_silent_server_is_given_up_on(ns, command):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}"
        status = status_of(ns, ns.cluster.write_kubeconfig("silent", "token", url))
        arguments = status.command(command, "--request-timeout=200ms")
        # The default of 20 s would outlast this.
        result = subprocess.run(arguments, capture_output=True, text=True, timeout=15, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert "127.0.0.1" in result.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_progress_shows_on_a_terminal_and_is_wiped(ns, command):
    screen, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm"}
    arguments = status_of(ns).command(command)
    shown = b""
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=terminal, env=env) as process:
        os.close(terminal)
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with EIO.
            while more := os.read(screen, 4096):
                shown += more
        os.close(screen)
        assert b"Reading" not in process.stdout.read()
    assert process.returncode == 0
    assert b"Reading pods" in shown
    assert shown.endswith(b"\r\x1b[K")
