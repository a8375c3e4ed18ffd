"""A stand-in for YuniKorn's admission controller, which gives every pod YuniKorn's name."""

import base64
import contextlib
import http.server
import json
import ssl
import threading

from . import build
from .api import WEBHOOK_CONFIGURATION
from .process import eventually
from .spark_operator import encoded


class _Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        patch = [{"op": "add", "path": "/spec/schedulerName", "value": self.server.scheduler}]
        review["response"] = {
            "uid": review.pop("request")["uid"],
            "allowed": True,
            "patchType": "JSONPatch",
            "patch": base64.b64encode(json.dumps(patch).encode()).decode(),
        }
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextlib.contextmanager
def registered(ns, url, ca, scheduler="yunikorn"):
    """Sends the namespace's new pods to `url`. Under YuniKorn's own name, that is after us."""
    hook = {
        "name": "admission-webhook.yunikorn.mutate-pods",
        "clientConfig": {"url": url, "caBundle": ca},
        "rules": [
            {
                "apiGroups": [""],
                "apiVersions": ["v1"],
                "resources": ["pods"],
                "operations": ["CREATE"],
            }
        ],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns.name}},
        "failurePolicy": "Ignore",
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    name = "yunikorn-admission-controller-mutations"
    configuration = ns.api.create(build.resource(WEBHOOK_CONFIGURATION, name, webhooks=[hook]))
    try:
        eventually(lambda: claims_pods(ns, scheduler))
        yield
    finally:
        ns.api.delete(configuration)


def claims_pods(ns, scheduler="yunikorn"):
    return ns.create(build.pod("probe"), dryRun="All")["spec"]["schedulerName"] == scheduler


@contextlib.contextmanager
def admission_controller(ns, scheduler="yunikorn"):
    """With another scheduler it stands in for Kubeflow's webhook, which also comes after us."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(ns.cluster.cert, ns.cluster.key)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.scheduler = scheduler
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}/mutate"
        try:
            with registered(ns, url, encoded(ns.cluster.cert), scheduler):
                yield
        finally:
            server.shutdown()
