"""Every change to the pods and groups of a namespace, in the order in which they were stored."""

import contextlib
import itertools
import json
import threading
import time
from typing import NamedTuple

from harness import expect
from harness.api import GROUP, POD


def watch(ns, kind):
    """Yields each event since the namespace was created."""
    query = {"watch": "1", "resourceVersion": ns.object["metadata"]["resourceVersion"]}
    with ns.api.http.get(ns.api.url + kind.path(ns.name), params=query, stream=True) as response:
        for line in response.iter_lines(chunk_size=None):
            event = json.loads(line)
            assert event["type"] != "ERROR", event
            yield event
    raise EOFError("the API server ended the watch")


def revision_of(obj):
    return int(obj["metadata"]["resourceVersion"])


class Change(NamedTuple):
    revision: int  # etcd's, so it orders changes of different kinds too
    seen_at: float
    object: dict
    is_gone: bool


class Timeline(contextlib.AbstractContextManager):
    def __init__(self, ns, kinds=(POD, GROUP)):
        self._ns, self._changes = ns, {kind: [] for kind in kinds}
        self._stopping, self._error = False, None
        for kind in self._changes:
            threading.Thread(target=self._record, args=(ns, kind), daemon=True).start()

    def __exit__(self, *_):
        self._stopping = True

    def _record(self, ns, kind):
        try:
            for event in watch(ns, kind):
                if self._stopping:
                    return
                obj, is_gone = event["object"], event["type"] == "DELETED"
                self._changes[kind].append(Change(revision_of(obj), time.monotonic(), obj, is_gone))
        except Exception as error:
            self._error = error

    def _of_kind(self, kind):
        if self._error:
            raise RuntimeError("the timeline failed") from self._error
        return list(self._changes[kind])

    def of(self, kind, name):
        return [each for each in self._of_kind(kind) if each.object["metadata"]["name"] == name]

    def caught_up(self):
        """A recent revision up to which it has the changes of all kinds. Asserts that it has."""
        lists = {
            k: self._ns.api.request("GET", k.path(self._ns.name)).json() for k in self._changes
        }
        for kind, listed in lists.items():
            earlier = [c for c in self._of_kind(kind) if c.revision <= revision_of(listed)]
            last = {change.object["metadata"]["uid"]: change for change in earlier}
            seen = {change.revision for change in last.values() if not change.is_gone}
            assert seen == set(map(revision_of, listed["items"]))
        return min(map(revision_of, lists.values()))

    def in_order(self, last):
        """The changes of all kinds, up to a revision."""
        changes = (c for kind in self._changes for c in self._of_kind(kind) if c.revision <= last)
        return sorted(changes, key=lambda change: change.revision)

    def first(self, pod, condition):
        """The change after which the pod first met the condition. Asserts that there is one."""
        found = [each for each in self.of(POD, pod["metadata"]["name"]) if condition(each.object)]
        assert found, f"{pod['metadata']['name']} is not yet {condition.__name__}"
        return found[0]

    def seconds_until(self, pod, condition):
        """From the pod's creation."""
        met = self.first(pod, condition)
        return met.seen_at - self.of(POD, pod["metadata"]["name"])[0].seen_at

    def group_at(self, change, name):
        """The group as it was stored at the moment of another change."""
        earlier = [each for each in self.of(GROUP, name) if each.revision < change.revision]
        assert earlier, f"there was no group {name}"
        return earlier[-1].object

    def reserved_cpu(self, name):
        """Each amount that a group has reserved, in order, leaving out the times with none."""
        amounts = (expect.reserved(each.object).get("cpu") for each in self.of(GROUP, name))
        return [cpu for cpu, _ in itertools.groupby(filter(None, amounts))]
