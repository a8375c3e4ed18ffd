"""Fixtures: one control plane for each Volcano release, and a Site for each test."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
pytest.register_assert_rewrite("stage")

from harness import network  # noqa: E402
from harness.control_plane import ControlPlane  # noqa: E402
from stage import kueue, peers  # noqa: E402
from stage.site import Site  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--runs", type=int, default=10, help="how often to repeat the reclaim")


def pytest_configure(config):
    config.addinivalue_line("markers", "configured(**settings): Kueue's configuration for a test")


def pytest_sessionstart():
    if not peers.volcano_releases():
        pytest.exit(f"{peers.PEERS} has no volcano-VERSION directory; see docs/scenarios.md", 2)
    try:
        network.isolate()
    except OSError as error:
        pytest.exit(f"cannot create a network namespace: {error}; see docs/scenarios.md", 2)


@pytest.fixture(scope="session", params=peers.volcano_releases())
def release(request, tmp_path_factory):
    """The arguments of a Site."""
    directory = tmp_path_factory.mktemp("volcano")
    with ControlPlane(directory, crds=["apache"], controllers="resourcequota") as cluster:
        operator = peers.Operator(cluster)
        with peers.Volcano(cluster, request.param).installed() as volcano:
            yield cluster, operator, volcano


@pytest.fixture(scope="session")
def no_volcano(tmp_path_factory):
    """The arguments of a Site that will run another scheduler."""
    directory = tmp_path_factory.mktemp("no-volcano")
    with ControlPlane(directory, crds=["apache"], controllers="resourcequota") as cluster:
        yield cluster, peers.Operator(cluster)


@pytest.fixture(scope="session")
def kueue_plane(tmp_path_factory):
    with kueue.control_plane(tmp_path_factory.mktemp("kueue")) as plane:
        yield plane


@pytest.fixture
def with_kueue(kueue_plane, request):
    """The arguments of a Site on which Kueue and kube-scheduler run."""
    mark = request.node.get_closest_marker("configured")
    manager, arguments = kueue_plane
    manager.configure(mark.kwargs if mark else {})
    return arguments


@pytest.fixture
def bare_kueue_site(with_kueue):
    """With no nodes."""
    with Site(*with_kueue) as site:
        yield site


@pytest.fixture
def kueue_site(bare_kueue_site):
    """With more room on its nodes than in any test's ClusterQueue."""
    bare_kueue_site.nodes(2, 64, "256Gi", **{"ephemeral-storage": "100Gi"})
    return bare_kueue_site


@pytest.fixture
def site(release):
    with Site(*release) as site:
        yield site


@pytest.fixture
def site_without_volcano(tmp_path):
    with ControlPlane(tmp_path, crds=()) as cluster, Site(cluster, peers.Operator(cluster)) as site:
        yield site
