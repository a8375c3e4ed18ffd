"""A cheap API client."""

import http.client
import json
import ssl
import threading
import time
import urllib.parse
from types import SimpleNamespace

from harness.api import Api, ApiError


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
