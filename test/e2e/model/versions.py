"""Every version of every object of a kind, from a watch that has no faults."""

import collections
import contextlib
import http.client
import json
import socket
import threading
import time
from typing import NamedTuple

from .history import version_of


class Version(NamedTuple):
    seen: float
    deleted: bool
    obj: dict


def by_name(metadata):
    return metadata["name"]


class Versions:
    """A context manager. `key` gives the name under which an object's versions are filed."""

    def __init__(self, api, kind, key=by_name):
        self._kind, self._key = kind, key
        self._api, self._changed = api, threading.Condition()
        self._versions = collections.defaultdict(list)
        listed = api.request("GET", kind.path(), limit=1).json()
        self._latest, self._ended, self._socket = version_of(listed), False, None

    def __enter__(self):
        threading.Thread(target=self._follow, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._ended = True
        with contextlib.suppress(OSError, TypeError):
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def _follow(self):
        while not self._ended:
            events = self._api.send("GET", self._kind.path(), watch=1, resourceVersion=self._latest)
            self._socket = self._api.local.connection.sock
            with contextlib.suppress(OSError, http.client.HTTPException):
                for line in events:
                    self._add(json.loads(line))
            self._api.local.connection.close()

    def _add(self, event):
        assert event["type"] != "ERROR", event
        obj = event["object"]
        obj["metadata"].pop("managedFields", None)
        key = obj["metadata"]["namespace"], self._key(obj["metadata"])
        with self._changed:
            self._versions[key].append(Version(time.time(), event["type"] == "DELETED", obj))
            self._latest = version_of(obj)
            self._changed.notify_all()

    def of(self, namespace, name):
        return list(self._versions.get((namespace, name), []))

    def until(self, obj):
        """The versions under this object's key, up to and with this one."""
        last = version_of(obj)
        with self._changed:
            assert self._changed.wait_for(lambda: self._latest >= last, 60), "the watch is stuck"
        versions = self.of(obj["metadata"]["namespace"], self._key(obj["metadata"]))
        return [each for each in versions if version_of(each.obj) <= last]

    def latest(self, namespace, name):
        """The object as last seen, or None."""
        versions = self.of(namespace, name)
        return versions[-1].obj if versions and not versions[-1].deleted else None
