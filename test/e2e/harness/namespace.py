"""One test's namespace, with shortcuts for what tests do there."""

import secrets

from . import build
from .api import CLUSTER_WIDE, EVENT, GROUP, POD, QUEUE


def create_queue(api, name, state="Open", **details):
    """A queue in the state that Volcano's controller would give it."""
    return api.set_status(api.create(build.queue(name, **details)), state=state)


def furnish(cluster):
    """Adds a very large node, and the open queues default, myqueue and other."""
    cluster.api.create(build.node("big", **{"nvidia.com/gpu": "64"}))
    for name in ("default", "myqueue", "other"):
        create_queue(cluster.api, name)
    return cluster


class Namespace:
    def __init__(self, cluster, name=None):
        self.cluster, self.api = cluster, cluster.api
        self.name = name or f"test-{secrets.token_hex(4)}"
        self.object = cluster.ensure_namespace(self.name)
        self._queues = []

    def place(self, obj):
        """A copy of the object in this namespace."""
        return build.merge(obj, {"metadata": {"namespace": self.name}})

    def create(self, obj, **query):
        return self.api.create(self.place(obj), **query)

    def get(self, kind, name):
        return self.api.get(kind, name, self.name)

    def groups(self, kind=GROUP):
        """The stored groups by name."""
        return {group["metadata"]["name"]: group for group in self.api.list(kind, self.name)}

    def events(self):
        """The Events that spark-gang wrote."""
        return self.api.list(EVENT, self.name, fieldSelector="source=spark-gang")

    def queue(self, name, **details):
        """Creates a queue that lasts as long as the test, and returns its unique name."""
        self._queues.append(f"{name}-{self.name}")
        create_queue(self.api, self._queues[-1], **details)
        return self._queues[-1]

    def clear(self):
        """Leaves nothing for the next test's reconciler to find."""
        for kind in [POD, *sorted(self.cluster.kinds - CLUSTER_WIDE, reverse=True)]:
            self.api.delete_all(kind, self.name)
        for name in self._queues:
            self.api.delete_all(QUEUE, fieldSelector=f"metadata.name={name}")
