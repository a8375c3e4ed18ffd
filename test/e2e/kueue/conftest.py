"""The usual fixtures, in a cluster of their own that has Kueue's kinds."""

import pytest
from harness import kueue
from harness.chart import Chart
from harness.control_plane import CRDS, ControlPlane
from harness.namespace import furnish


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("kueue"), crds=CRDS) as cluster:
        yield furnish(cluster)


@pytest.fixture(scope="session")
def chart(cluster):
    return Chart(cluster, {"kueue": {"enabled": True}})


@pytest.fixture
def ns(ns):
    kueue.create_queues(ns)
    return ns


@pytest.fixture
def webhook(serve):
    return serve("--kueue")
