"""Removal by Argo CD, which renders the chart without a cluster and deletes it wave by wave."""

import pytest
from harness import kueue
from harness.api import WORKLOAD
from harness.release import Release
from kueue_jobs import Job, still_gated


def wave_of(obj):
    return int(obj["metadata"].get("annotations", {}).get("argocd.argoproj.io/sync-wave", 0))


@pytest.fixture
def release(ns):
    return Release(ns)


@pytest.fixture(params=[False, True], ids=["all-namespaces", "one-namespace"])
def objects(release, ns, request):
    objects = release.sync(
        kueue={"enabled": True},
        networkPolicy={"enabled": True},
        namespaces=[ns.name] if request.param else [],
    )
    yield objects
    for obj in filter(ns.api.reread, objects):
        ns.api.delete(obj)


def test_a_replica_hands_jobs_back_when_it_is_removed_but_not_when_replaced(release, objects, ns):
    assert not [obj for obj in objects if "helm.sh/hook" in obj["metadata"].get("annotations", {})]
    with release.replica():
        waiting = Job(ns)
    assert still_gated(ns, waiting.driver)

    # The next wave waits for the Deployment, which waits for its pods.
    with release.replica():
        for obj in objects:
            if wave_of(obj) == 0:
                ns.api.delete(obj)
    assert not kueue.is_gated(ns.api.reread(waiting.driver))
    assert not ns.api.list(WORKLOAD, ns.name)
    last = {obj["kind"] for obj in objects if wave_of(obj) < 0}
    assert {"NetworkPolicy", "ValidatingAdmissionPolicy"} <= last
