"""The tests' own CRDs refuse what the real ones would, so a wrong write fails a test."""

import json

import pytest
from harness import build
from harness.api import COSCHEDULING_GROUP, GROUP, WORKLOAD, ApiError
from harness.control_plane import ControlPlane, chosen_crd


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    crds = ["volcano", "coscheduling", "kueue"]
    with ControlPlane(tmp_path_factory.mktemp("crds"), crds=crds) as cluster:
        cluster.ensure_namespace("crds")
        yield cluster.api


def pod_sets(cpu="500m", **fields):
    container = {"name": "spark", "resources": {"requests": {"cpu": cpu}}}
    template = {"spec": {"containers": [container]}}
    return {"podSets": [{"name": "driver", "count": 1, "template": template, **fields}]}


RESERVATION = {"minMember": 1, "minResources": {"cpu": "1500m", "memory": "2Gi", "pods": 2}}
RIGHT = {
    GROUP: {**RESERVATION, "queue": "a.b", "networkTopology": {"mode": "soft"}},
    COSCHEDULING_GROUP: RESERVATION,
    WORKLOAD: {"queueName": "a.b", **pod_sets()},
}


@pytest.mark.parametrize(
    ("kind", "wrong", "field"),
    [
        (GROUP, {"minMember": -1}, "minMember"),
        (GROUP, {"minMember": "1"}, "minMember"),
        (GROUP, {"minResources": {"memory": "2g"}}, "minResources.memory"),
        (GROUP, {"minResources": {"cpu": 1.5}}, "minResources.cpu"),
        (GROUP, {"queue": "Not_A_Name"}, "queue"),
        (GROUP, {"queue": "q" * 254}, "queue"),
        (GROUP, {"priorityClassName": "p" * 254}, "priorityClassName"),
        (GROUP, {"networkTopology": {"mode": "Soft"}}, "networkTopology.mode"),
        (GROUP, {"networkTopology": {"highestTierAllowed": -1}}, "highestTierAllowed"),
        (GROUP, {"minMembers": 1}, "minMembers"),
        (COSCHEDULING_GROUP, {"minMember": 0}, "minMember"),
        (COSCHEDULING_GROUP, {"minResources": {"memory": "2g"}}, "minResources.memory"),
        (COSCHEDULING_GROUP, {"queue": "default"}, "queue"),
        (WORKLOAD, {"queueName": "a..b"}, "queueName"),
        (WORKLOAD, pod_sets(name="a.b"), "name"),
        (WORKLOAD, pod_sets(count=-1), "count"),
        (WORKLOAD, pod_sets(minCount=2), "minCount"),
        (WORKLOAD, pod_sets(cpu="1 core"), "requests.cpu"),
    ],
)
def test_a_wrong_write_is_refused(api, kind, wrong, field):
    def write(spec):
        obj = build.merge(
            build.resource(kind, "job", spec=spec), {"metadata": {"namespace": "crds"}}
        )
        api.create(obj, dryRun="All", fieldValidation="Strict")

    write(RIGHT[kind])
    with pytest.raises(ApiError) as refusal:
        write({**RIGHT[kind], **wrong})
    assert refusal.value.code in (400, 422)
    assert field in refusal.value.message


def crd(name, **more):
    return {"kind": "CustomResourceDefinition", "metadata": {"name": name}, **more}


def test_an_upstream_crd_replaces_ours_only_when_asked_for(tmp_path, monkeypatch):
    ours, theirs = crd("queues"), crd("queues", spec={})
    (tmp_path / "any-name.yaml").write_text(json.dumps(theirs))
    monkeypatch.delenv("UPSTREAM_CRDS", raising=False)
    assert chosen_crd(ours) == ours
    monkeypatch.setenv("UPSTREAM_CRDS", str(tmp_path))
    assert chosen_crd(ours) == theirs
    assert chosen_crd(crd("podgroups")) == crd("podgroups")
    monkeypatch.setenv("UPSTREAM_CRDS", str(tmp_path / "misspelt"))
    with pytest.raises(ValueError, match="UPSTREAM_CRDS"):
        chosen_crd(ours)
