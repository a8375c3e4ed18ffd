"""Each way of reaching and authenticating to a real API server."""

import base64
import contextlib
import json
import time

import pytest
import yaml
from harness import build, jobs
from harness.api import GROUP
from harness.chart import Chart
from harness.control_plane import ControlPlane, openssl
from harness.process import eventually, free_port
from harness.relay import Relay
from harness.webhook import Server

EXEC_VERSION = "client.authentication.k8s.io/v1"


def data(path):
    return base64.b64encode(path.read_bytes()).decode()


def write_kubeconfig(directory, cluster, user, changes=None):
    fields = {"server": cluster.url, "certificate-authority": str(cluster.cert)}
    config = {
        "current-context": "x",
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": build.merge(fields, changes or {})}],
        "users": [{"name": "u", "user": user}],
    }
    path = directory / "kubeconfig"
    path.write_text(yaml.safe_dump(config))
    return path


def plugin(directory, **status):
    """A user whose exec plugin prints this status."""
    credential = {"kind": "ExecCredential", "apiVersion": EXEC_VERSION, "status": status}
    (directory / "credential.json").write_text(json.dumps(credential))
    arguments = [str(directory / "credential.json")]
    return {"exec": {"apiVersion": EXEC_VERSION, "command": "cat", "args": arguments}}


@pytest.fixture
def connect(cluster, tmp_path):
    """connect(user) starts a server. It gets ready only by listing every kind that it watches."""
    with contextlib.ExitStack() as cleanup:

        def start(user, changes=None, to=cluster, wait=True, env=None):
            env = {"KUBECONFIG": str(write_kubeconfig(tmp_path, to, user, changes)), **(env or {})}
            flags = [f"--tls-cert={to.cert}", f"--tls-key={to.key}", "--log-level=debug"]
            server = Server(tmp_path, *flags, ca=to.cert, env=env)
            cleanup.callback(server.stop)
            return server.start(wait)

        yield start


def assert_authenticated(server):
    assert server.metric("api_requests_total", verb="GET", code="200")
    assert not server.metric("api_requests_total", code="401")
    eventually(lambda: server.metric("api_requests_total", verb="WATCH", code="200"))


@pytest.mark.parametrize("kind", ["token", "tokenFile", "exec"])
def test_a_token_authenticates_and_is_never_logged(connect, chart, tmp_path, kind):
    token = chart.token()
    (tmp_path / "token").write_text(token + "\n")
    users = {
        "token": {"token": token},
        "tokenFile": {"tokenFile": "token"},
        "exec": plugin(tmp_path, token=token, expirationTimestamp="2999-01-01T00:00:00Z"),
    }
    server = connect(users[kind])
    assert_authenticated(server)
    assert token not in server.log.read_text()


@pytest.mark.slow
def test_a_client_certificate_authenticates(connect, chart, tmp_path):
    cert, key = tmp_path / "me.crt", tmp_path / "me.key"
    openssl(
        *("req", "-x509", "-nodes", "-subj", f"/CN={chart.user}", "-newkey", "rsa:2048"),
        *("-keyout", key, "-out", cert),
    )
    users = [
        {"client-certificate": cert.name, "client-key": key.name},
        {"client-certificate-data": data(cert), "client-key-data": data(key)},
        plugin(tmp_path, clientCertificateData=cert.read_text(), clientKeyData=key.read_text()),
    ]
    with ControlPlane(tmp_path / "cluster", (), flags=[f"--client-ca-file={cert}"]) as cluster:
        Chart(cluster)
        for user in users:
            server = connect(user, to=cluster)
            assert_authenticated(server)
            server.stop()


@pytest.mark.parametrize("kind", ["tokenFile", "exec"])
def test_a_refused_token_is_replaced_without_a_restart(connect, chart, tmp_path, kind):
    def user_with(token):
        (tmp_path / "token").write_text(token)
        return plugin(tmp_path, token=token) if kind == "exec" else {"tokenFile": "token"}

    server = connect(user_with("revoked-token"), wait=False)
    eventually(lambda: server.metric("api_requests_total", code="401"))
    assert not server.ready()
    user_with(chart.token())
    eventually(server.ready, 60)
    assert "revoked-token" not in server.log.read_text()


@pytest.mark.parametrize("how", ["data", "server-name", "insecure"])
def test_the_server_is_verified_as_the_kubeconfig_says(connect, cluster, chart, how):
    changes = {
        "data": {"certificate-authority": None, "certificate-authority-data": data(cluster.cert)},
        "server-name": {"tls-server-name": "localhost"},
        "insecure": {
            "certificate-authority": None,
            "tls-server-name": "other.invalid",
            "insecure-skip-tls-verify": True,
        },
    }
    assert_authenticated(connect({"token": chart.token()}, changes[how]))


@pytest.mark.parametrize(
    "changes",
    [{"certificate-authority": None}, {"tls-server-name": "other.invalid"}],
    ids=["unknown-ca", "other-name"],
)
def test_a_server_that_fails_verification_is_sent_nothing(connect, chart, changes):
    server = connect({"token": chart.token()}, changes, wait=False)
    eventually(lambda: any("certificate" in r.get("error", "") for r in server.logs("warn")))
    assert server.metric("api_requests_total", code="error") > 0
    assert not server.metric("api_requests_total", code="200")
    assert not server.ready()


def test_proxy_url_is_used(connect, cluster, chart):
    tunnels = set()

    def tunnel(client):
        tunnels.add(client.recv(4096).decode().splitlines()[0])
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        return cluster.port

    with Relay(tunnel) as relay:
        changes = {"proxy-url": f"http://127.0.0.1:{relay.port}"}
        assert_authenticated(connect({"token": chart.token()}, changes, env={"no_proxy": "*"}))
    assert tunnels == {f"CONNECT 127.0.0.1:{cluster.port} HTTP/1.1"}


def test_the_environments_proxy_is_not_used_for_loopback(connect, chart):
    env = {"https_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": "", "NO_PROXY": ""}
    assert_authenticated(connect({"token": chart.token()}, env=env))


def test_a_throttled_call_waits_as_told_and_then_succeeds(serve, proxy, ns):
    webhook = serve(proxy=proxy)
    throttle = proxy.inject("^POST .*/podgroups", times=1, status=429, headers={"Retry-After": 1})
    started = time.monotonic()
    jobs.launch(ns, build.application())
    assert time.monotonic() - started >= 1
    assert throttle.hits == webhook.metric("api_requests_total", verb="POST", code="429") == 1
    assert ns.get(GROUP, jobs.APP_GROUP)
