"""A cheap API client."""

import http.client
import json
import ssl
import threading
import time
import urllib.parse
from types import SimpleNamespace

from harness.api import Api, ApiError

from .history import Wrong, version_of

PATIENCE = 90  # Seconds for which a pod may be refused, or wait to start.


class Client(Api):
    """Calls as the same user as `api`, on one connection for each thread and with less CPU."""

    def __init__(self, cluster, api):
        self.port, self.authorization = cluster.port, api.http.headers["Authorization"]
        self.tls = ssl.create_default_context(cafile=cluster.cert)
        self.local = threading.local()

    def send(self, method, path, body=None, content_type="application/json", **query):
        """Returns the response unread."""
        if not hasattr(self.local, "connection"):
            self.local.connection = http.client.HTTPSConnection(
                "127.0.0.1", self.port, context=self.tls, timeout=600
            )
        elif time.monotonic() - self.local.used > 30:
            self.local.connection.close()  # Before the server does. It opens again by itself.
        self.local.used = time.monotonic()
        headers = {"Authorization": self.authorization, "Content-Type": content_type}
        data = None if body is None else json.dumps(body).encode()
        url = f"{path}?{urllib.parse.urlencode(query)}"
        self.local.connection.request(method, url, data, headers)
        return self.local.connection.getresponse()

    def request(self, method, path, *body, **query):
        answer = self.send(method, path, *body, **query)
        text = answer.read().decode()
        if answer.status == 429 and (seconds := answer.headers["Retry-After"]):
            time.sleep(int(seconds))
            return self.request(method, path, *body, **query)
        response = SimpleNamespace(
            request=SimpleNamespace(method=method),
            url=path,
            status_code=answer.status,
            headers=answer.headers,
            text=text,
            json=lambda: json.loads(text),
        )
        if answer.status >= 400:
            raise ApiError(response)
        return response


def unless_overtaken(call, *arguments, **query):
    """The result of an API call, or None if someone else wrote or deleted the object first."""
    try:
        return call(*arguments, **query)
    except ApiError as error:
        if error.code not in (404, 409):
            raise
        return None


def store_pod(job, pod):
    """Creates one of the job's pods, and tries again for as long as a fault may be the cause."""
    name, deadline, pause = pod["metadata"]["name"], time.monotonic() + PATIENCE, 0.1
    while True:
        try:
            stored = job.api.create(job.ns.place(pod))
        except ApiError as error:
            job.refusals += 1
            job.history.add(f"refused: {error.code} {error.message[-200:]}")
            # Where a hook fails open, a policy refuses the pod in its place, with a 403.
            may_be_outage = error.code >= 429 or "check that spark-gang is ready" in error.message
            if not may_be_outage or time.monotonic() > deadline:
                raise Wrong(f"{name} is refused for good: {error.message}") from None
        else:
            job.history.add(f"stored {name} v{version_of(stored)}")
            return stored
        time.sleep(pause)
        pause = min(pause * 2, 1)
