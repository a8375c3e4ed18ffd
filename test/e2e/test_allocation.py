"""Each allocation fails in turn. The result is right, an error or a clean exit, and never wrong."""

import collections
import contextlib
import ctypes
import http.client
import itertools
import json
import mmap
import platform
import ssl
import subprocess

import pytest
import yaml
from harness import build
from harness.build import Run, application
from harness.offline import offline, skip_if_sanitized, stored
from harness.process import REPO, eventually, require
from harness.webhook import BINARY, review_of

OUT_OF_MEMORY, CANNOT_RUN = 71, 2


class Allocator:
    """Give a process `env`, and say which of its allocations from now on is to fail."""

    def __init__(self, directory):
        shim, counter = directory / "shim.so", directory / "countdown"
        source = REPO / "test/e2e/harness/fail_allocation.c"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, source], check=True)
        counter.write_bytes(bytes(8))
        with counter.open("r+b") as file:
            self._countdown = ctypes.c_int64.from_buffer(mmap.mmap(file.fileno(), 0))
        self.env = {"LD_PRELOAD": str(shim), "COUNTDOWN": str(counter)}

    def fail(self, number):
        self._countdown.value = number

    def has_failed(self):
        return self._countdown.value <= 0

    def disarm(self):
        """Returns whether the process got as far as that allocation."""
        reached, self._countdown.value = self.has_failed(), 0
        return reached


@pytest.fixture(scope="module")
def allocator(tmp_path_factory):
    skip_if_sanitized("the sanitizer has its own malloc, which LD_PRELOAD cannot replace")
    if platform.libc_ver()[0] != "glibc":
        pytest.skip("the shim passes allocations on to glibc")
    require("cc")
    return Allocator(tmp_path_factory.mktemp("allocator"))


def test_explain_prints_the_right_answer_or_fails(allocator, tmp_path):
    spec = {"batchScheduler": "volcano", "executor": {"memory": "2g"}}
    app = build.resource(build.APPLICATION, "pi", spec=spec)
    (tmp_path / "app.yaml").write_text(yaml.safe_dump(app))

    def explain():
        command = [BINARY, "explain", "-o", "json", tmp_path / "app.yaml"]
        return subprocess.run(command, env=allocator.env, capture_output=True, timeout=30)

    right = explain()
    assert json.loads(right.stdout)[0]["podGroup"]["spec"]["minResources"]
    statuses = collections.Counter()
    for number in itertools.count(1):
        allocator.fail(number)
        result = explain()
        if not allocator.disarm():
            break
        statuses[result.returncode] += 1
        if result.returncode == 0:
            assert result.stdout == right.stdout, number
        else:
            assert result.returncode in (OUT_OF_MEMORY, CANNOT_RUN), (number, result.stderr)
            assert b"memory" in result.stderr, number
    assert statuses[OUT_OF_MEMORY] > 100


@contextlib.contextmanager
def connection_to(flags, context, env):
    """A new server and a connection to it. Unlike a Server it is not polled, and so starts fast."""
    command = [BINARY, "serve", "--listen=127.0.0.1:0", "--health-listen=127.0.0.1:0", *flags]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE) as process:
        try:
            started = next(r for r in map(json.loads, process.stderr) if r["msg"] == "serving")
            client = http.client.HTTPSConnection(started["listen"], timeout=30, context=context)
            with contextlib.closing(client):
                client.request("GET", "/")
                client.getresponse().read()
                yield process, client
        finally:
            process.terminate()


def answer_to(client, body):
    """None for an error, which leaves the pod to the webhook's failurePolicy."""
    with contextlib.suppress(OSError, http.client.HTTPException):
        client.request("POST", "/mutate", body)
        response = client.getresponse()
        text = response.read()
        return text if response.status == 200 else None
    return None


@pytest.mark.slow
@pytest.mark.parametrize("scheduler", ["volcano", "yunikorn"])
def test_an_admission_gives_the_right_patch_or_none(allocator, tmp_path, scheduler):
    app = stored(application(batchScheduler=scheduler))
    labels = {"spark-role": "driver", build.APP_NAME: "spark-pi", build.APP_ID: Run().id}
    body = json.dumps(review_of(stored(build.pod("driver", labels)))).encode()
    server = offline(tmp_path, [app])
    setup = (server.flags, ssl.create_default_context(cafile=server.http.verify), allocator.env)
    with connection_to(*setup) as (_, client):
        right = answer_to(client, body)
    assert json.loads(right)["response"]["patch"]

    statuses = collections.Counter()
    for number in itertools.count(1):
        with connection_to(*setup) as (process, client):
            # One failure near the end loses the answer but not the connection. The API server
            # would time out, which is an error like any other.
            client.sock.settimeout(2)
            allocator.fail(number)
            answer = answer_to(client, body)
            if answer is None:
                # On a busy machine the server may only be slow, which is not the end of the test.
                eventually(allocator.has_failed)
            reached = allocator.disarm()
        assert answer in (right, None), number
        assert process.returncode in (0, OUT_OF_MEMORY), number
        statuses[process.returncode] += 1
        if not reached:
            break
    assert statuses[OUT_OF_MEMORY] > 100
