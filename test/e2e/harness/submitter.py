"""Submits as a service account, as operators and Spark do.

The API server exempts an administrator from its limit on concurrent requests. Service accounts
share a few seats, and a pod's creation holds one for as long as it waits for our answer.
"""

import contextlib
import copy
import http.client
import json
import resource
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from . import build
from .api import SERVICE_ACCOUNT, Api, ApiError, Kind
from .process import eventually

NAME, NAMESPACE = "submitter", "submitters"
RBAC = "rbac.authorization.k8s.io"
API_GROUPS = ["", "sparkoperator.k8s.io", "spark.apache.org", "scheduling.volcano.sh"]
RESOURCES = ["pods", "sparkapplications", "sparkapplications/status", "podgroups"]
RETRIES = 10  # As in client-go, which waits for Retry-After before each.
TOO_MANY_REQUESTS = 429


class Outcome(NamedTuple):
    """`body` is the stored object or a Status. `throttled` counts the API server's own 429s."""

    code: int
    body: dict
    throttled: int


def _grant(cluster):
    cluster.ensure_namespace(NAMESPACE)
    account = build.resource(SERVICE_ACCOUNT, NAME)
    rules = [{"apiGroups": API_GROUPS, "resources": RESOURCES, "verbs": ["*"]}]
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": NAME},
        "subjects": [{"kind": "ServiceAccount", "name": NAME, "namespace": NAMESPACE}],
    }
    cluster.api.apply(build.merge(account, {"metadata": {"namespace": NAMESPACE}}))
    cluster.api.apply(build.resource(Kind(f"{RBAC}/v1", "ClusterRole"), NAME, rules=rules))
    cluster.api.apply(build.resource(Kind(f"{RBAC}/v1", "ClusterRoleBinding"), NAME, **binding))


class Submitter(Api):
    """A client that may write jobs' objects in any namespace, and retries a 429 like client-go."""

    def __init__(self, cluster):
        _grant(cluster)
        super().__init__(cluster.url, cluster.cert, cluster.token(NAMESPACE, NAME))
        self.cluster = cluster
        eventually(lambda: self.request("GET", "/api/v1/pods", limit=1))

    def request(self, *arguments, **query):
        for _ in range(RETRIES):
            try:
                return super().request(*arguments, **query)
            except ApiError as error:
                if error.code != TOO_MANY_REQUESTS or error.retry_after is None:
                    raise
                time.sleep(int(error.retry_after))
        return super().request(*arguments, **query)

    def within(self, ns):
        """The same Namespace, with this client in the place of the administrator's."""
        ns = copy.copy(ns)
        ns.api = self
        return ns

    def create_at_once(self, objects):
        """Returns an Outcome for each. Every request is sent before any answer is read."""
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        tls = ssl.create_default_context(cafile=self.cluster.cert)
        with contextlib.ExitStack() as cleanup:
            creations = [
                cleanup.enter_context(contextlib.closing(_Creation(self, tls, obj)))
                for obj in objects
            ]
            for creation in creations:
                creation.send()
            with ThreadPoolExecutor(len(creations)) as pool:
                return list(pool.map(_Creation.outcome, creations))


class _Creation:
    """One POST on a connection of its own, which is opened ahead of it."""

    def __init__(self, submitter, tls, obj):
        self._path = Kind.of(obj).path(obj["metadata"]["namespace"])
        self._body = json.dumps(obj).encode()
        self._headers = {
            "Authorization": submitter.http.headers["Authorization"],
            "Content-Type": "application/json",
        }
        port = submitter.cluster.port
        self._http = http.client.HTTPSConnection("127.0.0.1", port, timeout=70, context=tls)
        # The API server waits longer for a connection's second request than for its first.
        self._http.request("GET", "/livez/ping")
        self._http.getresponse().read()

    def close(self):
        self._http.close()

    def send(self):
        self._http.request("POST", self._path, self._body, self._headers)

    def outcome(self):
        for throttled in range(RETRIES + 1):
            response = self._http.getresponse()
            text, pause = response.read(), response.getheader("Retry-After")
            if response.status != TOO_MANY_REQUESTS or pause is None:
                return Outcome(response.status, json.loads(text), throttled)
            if throttled < RETRIES:
                time.sleep(int(pause))
                self.send()
        return Outcome(TOO_MANY_REQUESTS, {"message": text.decode()}, RETRIES + 1)
