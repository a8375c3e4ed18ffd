"""Somebody else's mutating webhook for pods, which the API server calls after ours."""

import base64
import contextlib
import http.server
import json
import ssl
import threading

import jsonpatch

from . import build
from .api import WEBHOOK_CONFIGURATION
from .process import eventually
from .spark_operator import encoded

SEEN = {"metadata": {"labels": {"later-webhook": "seen"}}}


class _Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        pod = request["object"]
        is_probe = request["name"] == "probe"
        changed = build.merge(self.server.change(pod), SEEN if is_probe else {})
        patch = jsonpatch.make_patch(pod, changed).to_string()
        review["response"] = {
            "uid": request["uid"],
            "allowed": True,
            "patchType": "JSONPatch",
            "patch": base64.b64encode(patch.encode()).decode(),
        }
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def _configuration(ns, url):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    hook = {
        "name": "later.spark-gang.test",
        "clientConfig": {"url": url, "caBundle": encoded(ns.cluster.cert)},
        "rules": [{**rule, "operations": ["CREATE"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns.name}},
        "failurePolicy": "Ignore",
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    # Configurations are called in the order of their names.
    return build.resource(WEBHOOK_CONFIGURATION, "z-later", webhooks=[hook])


def _is_called(ns):
    return "later-webhook" in ns.create(build.pod("probe"), dryRun="All")["metadata"].get(
        "labels", {}
    )


@contextlib.contextmanager
def later_webhook(ns, change):
    """Replaces each new pod of the namespace with change(pod)."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(ns.cluster.cert, ns.cluster.key)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.change = change
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}/mutate"
        configuration = ns.api.create(_configuration(ns, url))
        try:
            eventually(lambda: _is_called(ns))
            yield
        finally:
            ns.api.delete(configuration)
            server.shutdown()
