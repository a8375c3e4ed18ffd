"""Fixtures: the cluster, two namespaces of our own, the images, and the release."""

import contextlib
import os
import secrets
import sys
from pathlib import Path

import pytest

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / name) for name in ("e2e", "scenarios")]
pytest.register_assert_rewrite("proving")

from harness import build  # noqa: E402
from harness.api import NAMESPACE  # noqa: E402
from proving import images, own  # noqa: E402
from proving.cluster import Cluster  # noqa: E402
from proving.release import REPLICAS, Release  # noqa: E402
from proving.schedulers import SCHEDULERS, Kueue  # noqa: E402
from proving.tenant import Tenant  # noqa: E402

RUN = secrets.token_hex(3)
OURS, JOBS = f"spark-gang-test-{RUN}", f"spark-gang-test-{RUN}-jobs"
# Room for one job and its sidecar, but not for a second driver.
QUEUE_LIMITS = {"cpu": "500m", "memory": "2Gi"}


def pytest_addoption(parser):
    parser.addoption("--context", help="of the cluster to use; without it the tests make one")
    parser.addoption("--registry", help="where the images are pushed, with --context")


def pytest_sessionstart():
    for home in Path(os.environ["TOOLS"]).glob("pyspark/lib/python3*/site-packages/pyspark"):
        os.environ.setdefault("SPARK_HOME", str(home))
    if "SPARK_HOME" not in os.environ:
        pytest.exit("set SPARK_HOME to a distribution of Spark", 2)


@pytest.fixture(scope="session")
def directory(tmp_path_factory):
    """It has every program's log, and buildah's store."""
    directory = tmp_path_factory.mktemp("cluster")
    (directory / "storage.conf").write_text(
        f'[storage]\ndriver = "vfs"\ngraphroot = "{directory}/graph"\nrunroot = "{directory}/run"\n'
    )
    os.environ["CONTAINERS_STORAGE_CONF"] = str(directory / "storage.conf")
    return directory


@pytest.fixture(scope="session")
def cluster(request, directory):
    context, registry = (request.config.getoption(name) for name in ("context", "registry"))
    with contextlib.ExitStack() as cleanup:
        if context:
            cluster = Cluster(context, registry)
        else:
            cluster = cleanup.enter_context(own.cluster(directory, JOBS))
        if cluster.list("mutatingwebhookconfigurations", "-l", REPLICAS):
            pytest.exit("spark-gang is installed there, and would take part in the tests", 2)
        restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
        for name, labels in ((OURS, restricted), (JOBS, None)):
            cleanup.callback(cluster.delete, cluster.apply(build.resource(NAMESPACE, name, labels)))
        yield cluster


@pytest.fixture(scope="session")
def schedulers(cluster):
    """Those that the cluster has, each with a queue."""
    found = [each for kind in SCHEDULERS if (each := kind(cluster, JOBS)).is_installed()]
    if not found:
        pytest.exit("the cluster has none of spark-gang's schedulers", 2)
    with contextlib.ExitStack() as cleanup:
        for obj in [obj for each in found for obj in each.queues(QUEUE_LIMITS)]:
            cleanup.callback(cluster.delete, cluster.apply(obj))
        yield found


@pytest.fixture(params=SCHEDULERS, ids=lambda kind: kind.__name__)
def scheduler(request, schedulers):
    for each in schedulers:
        if isinstance(each, request.param):
            return each
    pytest.skip(f"the cluster has no {request.param.__name__}")


@pytest.fixture(scope="session")
def team(cluster, directory):
    image = images.push_spark(f"{cluster.registry}/spark-gang-test-spark:{RUN}")
    return Tenant(cluster, JOBS, image, directory)


@pytest.fixture
def tenant(team, release):
    """Its jobs are deleted after each test, before the release's turn."""
    yield team
    team.clear()


@pytest.fixture(scope="session")
def release(cluster, schedulers):
    """Not installed, or as the last test left it."""
    image = {"repository": f"{cluster.registry}/spark-gang", "tag": f"test-{RUN}"}
    images.push_spark_gang(**image)
    with_kueue = any(isinstance(each, Kueue) for each in schedulers)
    release = Release(cluster, OURS, JOBS, image, with_kueue)
    yield release
    release.remove()


@pytest.fixture
def installed(release):
    if not release.is_installed():
        release.install()
    yield release
    print(release.cluster.kubectl("logs", "-n", OURS, "-l", REPLICAS, "--tail=40").stdout)


@pytest.fixture
def not_installed(release):
    if release.is_installed():
        release.helm("uninstall", "--wait")
    return release
