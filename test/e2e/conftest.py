"""Fixtures: one control plane for the session, and a namespace for each test."""

import contextlib

import pytest
from harness import build
from harness.api import PRIORITY_CLASS
from harness.chart import Chart
from harness.clock import Clock
from harness.control_plane import ControlPlane
from harness.namespace import Namespace, furnish
from harness.proxy import FaultProxy
from harness.saved import Saved
from harness.webhook import Webhook


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: waits for a timeout, a restart or thousands of pods")
    config.addinivalue_line("markers", "spark: runs the spark-submit on PATH")


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("cluster")) as cluster:
        yield furnish(cluster)


@pytest.fixture
def api(cluster):
    return cluster.api


@pytest.fixture
def ns(cluster):
    namespace = Namespace(cluster)
    yield namespace
    namespace.clear()


@pytest.fixture(scope="session")
def chart(cluster):
    return Chart(cluster)


@pytest.fixture
def proxy(cluster):
    with FaultProxy(cluster) as proxy:
        yield proxy


@pytest.fixture
def clock(tmp_path):
    return Clock(tmp_path)


@pytest.fixture
def urgent(ns):
    """The name of a PriorityClass."""
    created = ns.api.create(build.resource(PRIORITY_CLASS, f"urgent-{ns.name}", value=100))
    yield created["metadata"]["name"]
    ns.api.delete(created)


@pytest.fixture
def saved(tmp_path):
    return Saved(tmp_path)


@pytest.fixture
def serve(chart, ns):
    """serve(*flags) starts a Webhook and registers it. It is stopped and checked after the test.

    Each test has its own process, so a leak or a crash is charged to the test that caused it.
    Depending on `ns` makes the process stop before the namespace is cleared.
    """
    with contextlib.ExitStack() as cleanup:

        def start(*flags, chart=chart, register=True, wait=True, **options):
            webhook = Webhook(chart, *flags, **options)
            cleanup.callback(chart.unregister)
            cleanup.callback(lambda: print(webhook.log.read_text(errors="replace")[-4000:]))
            cleanup.callback(webhook.stop)
            webhook.start(wait)
            return webhook.register() if register else webhook

        yield start


@pytest.fixture
def webhook(serve):
    """spark-gang with its default flags."""
    return serve()
