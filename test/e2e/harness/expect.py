"""Assertions about groups, pods and Events. They look once: wrap them in eventually() to wait."""

from . import build
from .api import GROUP


def pods(count):
    """What that many of the builders' default pods request."""
    return size(count, f"{count * 1408}Mi")


def size(cpu, memory):
    return build.amounts({"cpu": cpu, "memory": memory})


def reserved(group):
    return build.amounts(group["spec"].get("minResources"))


def one_group(ns, name, queue="myqueue", reserves=None, owner=None, kind=GROUP):
    """The namespace has just this group, which is returned."""
    groups = ns.groups(kind)
    assert list(groups) == [name], f"the groups are {list(groups)}, not [{name!r}]"
    return group_is(groups[name], queue, reserves, owner)


def group_is(group, queue="myqueue", reserves=None, owner=None):
    assert group, "there is no such group"
    assert (group["spec"].get("queue"), group["spec"]["minMember"]) == (queue, 1), group
    assert "spark-gang/holding" not in group["metadata"].get("labels", {}), group
    if reserves is not None:
        assert reserved(group) == reserves, f"{group['spec']} does not reserve {reserves}"
    if owner is not None:
        owners = group["metadata"].get("ownerReferences", [])
        assert [each["uid"] for each in owners] == [owner["metadata"]["uid"]], group
    return group


def held(group, reason="line"):
    """The group reserves nothing, and its scheduler cannot start it."""
    assert group, "there is no such group"
    assert group["metadata"].get("labels", {}).get("spark-gang/holding") == reason, group
    assert (reserved(group), group["spec"]["minMember"]) == ({}, 1000000), group
    return group


def member(pod, group, scheduler="volcano"):
    """The pod runs on Volcano and refers to this group and no other."""
    marks = {**pod["metadata"].get("labels", {}), **pod["metadata"].get("annotations", {})}
    references = {k: v for k, v in marks.items() if k.endswith(("/group-name", "/pod-group"))}
    assert references == {build.GROUP_NAME: group}, f"{references} is not just {group}"
    assert pod["spec"]["schedulerName"] == scheduler, pod["spec"]["schedulerName"]


def event(ns, about, *words):
    """Exactly one of our Events on this object has all these words. It is returned."""
    events = [e for e in ns.events() if e["involvedObject"].get("uid") == about["metadata"]["uid"]]
    found = [e for e in events if all(word in e["message"] for word in words)]
    assert len(found) == 1, f"{len(found)} with {words} in {[e['message'] for e in ns.events()]}"
    return found[0]
