"""Every version of every group, from a watch that has no faults."""

import collections
import contextlib
import http.client
import json
import socket
import threading
import time
from typing import NamedTuple

from harness.api import GROUP

from .history import version_of


class Version(NamedTuple):
    seen: float
    deleted: bool
    group: dict


class Versions:
    """A context manager."""

    def __init__(self, api):
        self._api, self._changed = api, threading.Condition()
        self._versions = collections.defaultdict(list)
        listed = api.request("GET", GROUP.path(), limit=1).json()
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
            events = self._api.send("GET", GROUP.path(), watch=1, resourceVersion=self._latest)
            self._socket = self._api.local.connection.sock
            with contextlib.suppress(OSError, http.client.HTTPException):
                for line in events:
                    self._add(json.loads(line))
            self._api.local.connection.close()

    def _add(self, event):
        assert event["type"] != "ERROR", event
        group = event["object"]
        group["metadata"].pop("managedFields", None)
        key = group["metadata"]["namespace"], group["metadata"]["name"]
        with self._changed:
            self._versions[key].append(Version(time.time(), event["type"] == "DELETED", group))
            self._latest = version_of(group)
            self._changed.notify_all()

    def of(self, namespace, name):
        return list(self._versions.get((namespace, name), []))

    def until(self, group):
        """The versions under this group's name, up to and with this one."""
        last = version_of(group)
        with self._changed:
            assert self._changed.wait_for(lambda: self._latest >= last, 60), "the watch is stuck"
        versions = self.of(group["metadata"]["namespace"], group["metadata"]["name"])
        return [each for each in versions if version_of(each.group) <= last]

    def latest(self, namespace, name):
        """The group as last seen, or None."""
        versions = self.of(namespace, name)
        return versions[-1].group if versions and not versions[-1].deleted else None
