"""Self-managed certificates, certificate files, and the TLS settings of the server."""

import base64
import contextlib
import itertools
import os
import re
import secrets
import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import build, jobs
from harness.api import SECRET, WEBHOOK_CONFIGURATION, path_of
from harness.control_plane import openssl
from harness.process import REPO, eventually
from harness.relay import Relay
from harness.webhook import BINARY, Server

NAME = "spark-gang"  # Of the chart's release, namespace, Service and webhook configuration.
CA_SECRET = f"{NAME}-ca"
HEALING_TIME = 5
PATIENCE = 60
DAY = 86400


def decode(text):
    return base64.b64decode(text or "").decode()


def encode(text):
    return base64.b64encode(text.encode()).decode()


def certificates(pem):
    return re.findall("-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\n", pem, re.DOTALL)


def handshake(server, ca, name="127.0.0.1"):
    """The certificate that the server presents, or None if it does not verify."""
    context = ssl.create_default_context(cadata=ca)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    with (
        socket.create_connection(("127.0.0.1", server.port), 10) as connection,
        contextlib.suppress(ssl.SSLCertVerificationError),
        context.wrap_socket(connection, server_hostname=name) as tls,
    ):
        return tls.getpeercert()
    return None


def is_unready(server, words):
    """/readyz gives this reason, and so has the log."""
    answer = server.http.get(server.health_url + "/readyz", timeout=10)
    logged = [r["error"] for r in server.logs("error") if r["msg"].startswith("not ready")]
    return answer.status_code == 503 and words in answer.text and any(words in e for e in logged)


class Installation:
    """Self-managed replicas behind a relay that, like a Service, picks among the ready ones."""

    def __init__(self, serve, chart, ns):
        self.serve, self.chart, self.ns, self.api = serve, chart, ns, ns.api
        self.replicas, self.run = [], None
        self._turns = itertools.count()
        self.service = Relay(self._route)

    def _route(self, _):
        ready = [replica for replica in self.replicas if replica.ready()]
        return ready[next(self._turns) % len(ready)].port

    def register(self):
        self.chart.register(f"https://127.0.0.1:{self.service.port}", ca=False)

    def add(self, *flags, **options):
        """Starts a replica, without waiting for it to be ready."""
        names = [f"--ca-secret={NAME}/{CA_SECRET}", f"--service={NAME}.{NAME}"]
        names.append(f"--webhook-configuration={NAME}")
        replica = self.serve(*names, *flags, tls=False, register=False, wait=False, **options)
        self.replicas.append(replica)
        return replica

    def start(self, *flags, count=2, **options):
        self.register()
        for _ in range(count):
            self.add(*flags, **options)
        self.wait_until_ready()

    def wait_until_ready(self):
        eventually(lambda: all(replica.ready() for replica in self.replicas), 30)

    def secret(self):
        return self.api.get(SECRET, CA_SECRET, NAME)

    def configuration(self):
        return self.api.get(WEBHOOK_CONFIGURATION, NAME)

    def bundle(self):
        """The caBundle, which every webhook must have alike."""
        hooks = self.configuration()["webhooks"]
        bundles = {decode(hook["clientConfig"].get("caBundle")) for hook in hooks}
        assert len(bundles) == 1
        return bundles.pop()

    def change_hooks(self, **client_config):
        configuration = self.configuration()
        changes = {"clientConfig": client_config}
        hooks = [build.merge(hook, changes) for hook in configuration["webhooks"]]
        self.api.patch(configuration, {"webhooks": hooks})

    def admit(self, reconnect=True):
        """Creates a pod, by default over a new handshake: a kept connection checks nothing."""
        if reconnect:
            self.service.hang_up()
        self.run = self.run or jobs.launch(self.ns, build.application())
        pod = self.ns.create(self.run.executor(self.run.pod))
        assert pod["metadata"]["annotations"][build.GROUP_NAME] == jobs.APP_GROUP
        return True

    def admit_until(self, done, timeout, **how):
        """Keeps creating pods, and fails if one does."""
        deadline = time.monotonic() + timeout
        while self.admit(**how) and not done():
            assert time.monotonic() < deadline, f"not done after {timeout} s"
            time.sleep(0.03)

    def signer_of(self, replica):
        bundle = certificates(self.bundle())
        return next((ca for ca in bundle if handshake(replica, ca)), None)


@pytest.fixture
def site(serve, chart, ns):
    installation = Installation(serve, chart, ns)
    with installation.service:
        yield installation
    for replica in installation.replicas:
        replica.stop()
    if secret := installation.secret():
        ns.api.delete(secret)


def test_replicas_that_race_agree_on_one_ca_and_then_write_nothing(site, proxy, cluster):
    race = proxy.inject("^POST .*/secrets", hold=True)
    site.register()
    first, second = site.add(proxy=proxy), site.add(proxy=proxy)
    eventually(lambda: race.hits == 2)
    assert not first.ready() and not second.ready()
    race.release()
    site.wait_until_ready()

    secret, bundle = site.secret(), site.bundle()
    assert certificates(bundle) == [decode(secret["data"]["ca.crt"])]
    assert decode(secret["data"]["format"]) == "1"
    for replica in site.replicas:
        leaf = handshake(replica, bundle, f"{NAME}.{NAME}.svc")
        expiry = ssl.cert_time_to_seconds(leaf["notAfter"])
        assert replica.metric("certificate_expiry_timestamp_seconds") == expiry
        assert not replica.logs("warn", "error")

    # Neither a change by somebody else, nor a start, nor a stop is a reason to write.
    mark = cluster.audit_mark()
    site.api.patch(secret, {"metadata": {"labels": {"team": "data"}}})
    site.add("--ca-lifetime=30d")
    site.wait_until_ready()
    for replica in site.replicas:
        replica.stop()
    assert first.writes(mark) == []


def test_a_lost_secret_or_bundle_heals_with_the_same_ca(site, cluster):
    site.start()
    original, bundle = site.secret(), site.bundle()
    blank = build.resource(SECRET, CA_SECRET)

    def restored():
        secret = site.secret() or {}
        owners = secret.get("metadata", {}).get("ownerReferences")
        return secret.get("data") == original["data"] and owners

    for damage in (
        lambda: site.api.delete(original),
        lambda: site.api.request("PUT", path_of(original), blank),
        lambda: site.api.patch(original, {"data": {"ca.key": encode("not a key")}}),
    ):
        damage()
        site.admit_until(restored, HEALING_TIME)
        assert site.bundle() == bundle

    for drift in (None, encode("not a certificate"), encode(cluster.cert.read_text())):
        site.change_hooks(caBundle=drift)
        eventually(lambda: site.bundle() == bundle and site.admit(), HEALING_TIME)


@pytest.mark.slow
def test_no_pod_fails_while_leaves_and_the_ca_are_replaced(site):
    site.start("--leaf-lifetime=4s", "--ca-lifetime=15s")
    old = site.bundle()
    serials = set()

    def rotated():
        leaves = [handshake(replica, old) for replica in site.replicas]
        serials.update(leaf["serialNumber"] for leaf in leaves if leaf)
        return not any(leaves)

    site.admit_until(rotated, 30)
    assert len(serials) > len(site.replicas), "no leaf was renewed under the first CA"
    first, new = certificates(site.bundle())
    assert first == old
    assert [site.signer_of(replica) for replica in site.replicas] == [new, new]
    site.admit()


@pytest.mark.slow
def test_no_pod_fails_while_a_replica_restarts(site):
    site.start("--shutdown-delay=1s")
    bundle = site.bundle()
    leaving, staying = site.replicas
    while not leaving.metric("admission_requests_total", hook="executor"):
        site.admit()

    # The API server's connection now leads to the replica that is about to go.
    with ThreadPoolExecutor() as background:
        site.admit_until(background.submit(leaving.stop).done, 30, reconnect=False)
        started = background.submit(leaving.start)
        site.admit_until(lambda: started.done() and started.result(), 30)
    site.admit_until(lambda: leaving.metric("admission_requests_total"), 10)
    assert site.bundle() == bundle
    assert staying.metric("certificate_loads_total", result="ok") == 1


def test_a_newcomer_that_finds_no_secret_does_not_cut_off_the_others(site, proxy):
    site.start(count=1, proxy=proxy)
    old = site.bundle()
    slow = proxy.inject("^(POST|PUT) .*/secrets", hold=True)
    site.api.delete(site.secret())
    newcomer = site.add()
    site.admit_until(newcomer.ready, 30)
    assert old in site.bundle() and site.signer_of(newcomer) != old

    slow.release()
    site.admit_until(lambda: decode(site.secret()["data"]["ca.crt"]) == site.bundle(), 10)
    assert len(certificates(site.bundle())) == 2


def test_nothing_is_served_until_the_ca_is_published(site, proxy):
    refusal = proxy.inject("^PATCH .*/mutatingwebhookconfigurations", status=403)
    site.register()
    replica = site.add(proxy=proxy)
    eventually(lambda: refusal.hits > 6)  # Longer than a replica waits after publishing.
    assert not replica.ready()
    assert replica.metric("certificate_loads_total", result="error") == 1
    refusal.release()
    site.wait_until_ready()
    site.admit()


@pytest.mark.parametrize("ca_made_by", ["a right clock", "the fast clock"])
def test_a_replica_with_a_fast_clock_is_trusted_before_and_after_it_is_set(site, clock, ca_made_by):
    site.start(count=int(ca_made_by == "a right clock"))
    clock.run_ahead(2 * DAY)
    replica = site.add(env=clock.env)
    site.wait_until_ready()
    assert site.signer_of(replica)
    clock.run_ahead(0)
    assert replica.ready() and site.signer_of(replica)


def test_a_ca_that_is_not_yet_valid_gives_way_to_one_that_is(site, clock, tmp_path):
    clock.run_ahead(2 * DAY)
    cert, key = tmp_path / "ca.crt", tmp_path / "ca.key"
    command = ["openssl", "req", "-x509", "-nodes", "-days", "999", "-subj", "/CN=early"]
    command += [
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-keyout",
        key,
        "-out",
        cert,
    ]
    subprocess.run(command, env={**os.environ, **clock.env}, check=True, capture_output=True)
    data = {"ca.crt": encode(cert.read_text()), "ca.key": encode(key.read_text())}
    secret = {"metadata": {"namespace": NAME}, "data": data}
    site.api.create(build.merge(build.resource(SECRET, CA_SECRET), secret))
    site.start(count=1, env=clock.env)
    (replica,) = site.replicas
    assert not site.signer_of(replica)

    clock.run_ahead(0)
    eventually(lambda: site.signer_of(replica) and replica.ready(), PATIENCE)
    eventually(site.admit, PATIENCE)


def test_a_replica_is_unready_while_its_ca_has_expired(site, proxy, clock):
    site.start("--ca-lifetime=1d", count=1, proxy=proxy, env=clock.env)
    (replica,) = site.replicas
    outage = proxy.inject("", drop=True)
    clock.run_ahead(2 * DAY)
    eventually(lambda: is_unready(replica, "expired at"), PATIENCE)
    outage.release()
    eventually(lambda: replica.ready() and site.signer_of(replica), PATIENCE)


def test_a_replica_is_unready_while_it_cannot_put_its_ca_back(site, proxy, cluster):
    site.start(count=1, proxy=proxy)
    (replica,) = site.replicas
    refusal = proxy.inject("^PATCH .*/mutatingwebhookconfigurations", status=403)
    stranger = cluster.cert.read_text()
    site.change_hooks(caBundle=encode(site.bundle() + stranger))
    eventually(lambda: refusal.hits > 1, PATIENCE)
    assert replica.ready()
    site.change_hooks(caBundle=encode(stranger))
    eventually(lambda: is_unready(replica, "not in the caBundle"), PATIENCE)
    refusal.release()
    eventually(lambda: replica.ready() and site.signer_of(replica), PATIENCE)


def test_the_leaf_is_renewed_without_the_api_server(site, proxy):
    site.start("--leaf-lifetime=3s", count=1, proxy=proxy)
    (replica,) = site.replicas
    proxy.inject("", drop=True)
    site.api.patch(site.secret(), {"metadata": {"labels": {"team": "data"}}})
    eventually(lambda: replica.metric("certificate_loads_total", result="error"))
    before = replica.metric("certificate_expiry_timestamp_seconds")
    eventually(lambda: replica.metric("certificate_expiry_timestamp_seconds") > before)
    assert handshake(replica, site.bundle())


def test_the_ca_is_stored_even_if_the_secrets_owners_may_not_change(site, proxy):
    site.api.create(
        build.merge(build.resource(SECRET, CA_SECRET), {"metadata": {"namespace": NAME}})
    )
    proxy.inject("^PUT .*/secrets", times=1, status=403)
    site.start(count=1, proxy=proxy)
    bodies = [body for request, body in proxy.requests if request.startswith("PUT ")]
    assert [b"ownerReferences" in body for body in bodies[:2]] == [True, False]
    assert not site.replicas[0].logs("warn", "error")


def test_the_leaf_follows_the_service_name(site):
    site.start(count=1)
    (replica,) = site.replicas
    bundle = site.bundle()
    assert not handshake(replica, bundle, "renamed.moved.svc")
    site.change_hooks(url=None, service={"name": "renamed", "namespace": "moved"})
    eventually(lambda: handshake(replica, bundle, "renamed.moved.svc"))
    assert handshake(replica, bundle, f"{NAME}.{NAME}.svc")


def test_a_secret_of_a_later_release_is_left_alone(site):
    site.start(count=1)
    (replica,) = site.replicas
    bundle = site.bundle()
    later = site.api.patch(site.secret(), {"data": {"format": encode("2"), "ca.key": None}})
    eventually(lambda: any("format 2" in record["error"] for record in replica.logs("error")))
    site.change_hooks(caBundle=None)
    eventually(lambda: site.bundle() == bundle, HEALING_TIME)
    assert site.secret() == later


@pytest.mark.slow
def test_the_secret_goes_with_the_configuration_and_returns_with_it(site, cluster):
    cluster.start_controller_manager()
    try:
        site.start(count=1)
        (replica,) = site.replicas
        bundle = site.bundle()
        site.chart.unregister()
        eventually(lambda: not site.secret(), 60)
        mark = cluster.audit_mark()
        latecomer = site.add()
        eventually(lambda: any("does not exist" in r["error"] for r in latecomer.logs("error")))
        assert not site.secret() and not replica.writes(mark)
        site.replicas.pop().stop()

        site.register()
        eventually(lambda: site.bundle() == bundle and site.admit(), HEALING_TIME)
        (owner,) = site.secret()["metadata"]["ownerReferences"]
        assert owner["uid"] == site.configuration()["metadata"]["uid"]
    finally:
        cluster.stop_controller_manager()


def certs(directory, *flags, env=None):
    subprocess.run([BINARY, "certs", directory, *flags], env=env, check=True, capture_output=True)
    return directory


def file_server(directory, *flags, env=None):
    files = [f"--tls-cert={directory}/tls.crt", f"--tls-key={directory}/tls.key"]
    flags = [f"--manifests={REPO}/examples", *files, *flags]
    return Server(directory, *flags, ca=directory / "ca.crt", env=env)


def test_certs_writes_a_private_key_and_the_names_asked_for(tmp_path):
    directory = certs(tmp_path / "made/on/the/way")
    (directory / "tls.key").chmod(0o644)
    certs(directory, "--name=hook.example", "--name=192.0.2.1")
    assert {path.name for path in directory.iterdir()} == {"ca.crt", "tls.crt", "tls.key"}
    assert (directory / "tls.key").stat().st_mode & 0o777 == 0o600
    ca = (directory / "ca.crt").read_text()
    with file_server(directory) as server:
        for name in ("localhost", "127.0.0.1", "::1", "hook.example", "192.0.2.1"):
            assert handshake(server, ca, name)
        assert not handshake(server, ca, "other.example")


def test_files_are_reloaded_but_only_as_a_good_pair(tmp_path):
    old, new = certs(tmp_path / "old"), certs(tmp_path / "new")
    expired = certs(tmp_path / "expired", "--lifetime=1s")
    mount = tmp_path / "mount"
    mount.mkdir()
    for name in ("ca.crt", "tls.crt", "tls.key"):
        (mount / name).symlink_to(f"..data/{name}")

    def project(cert, key, length=None):
        """Updates the mount as the kubelet does."""
        version = mount / f"..{secrets.token_hex(4)}"
        version.mkdir()
        (version / "tls.crt").write_text((cert / "tls.crt").read_text()[:length])
        (version / "tls.key").write_text((key / "tls.key").read_text())
        (mount / "..next").symlink_to(version.name)
        (mount / "..next").rename(mount / "..data")

    def complaint(words):
        return any(words in record["error"] for record in server.logs("error"))

    project(old, old)
    with file_server(mount) as server:
        for pair, words in (
            ((new, new, 300), "certificate is incomplete"),
            ((new, old), "not that of the first certificate"),
            ((expired, expired), "expired at"),
        ):
            project(*pair)
            eventually(lambda words=words: complaint(words))
            assert handshake(server, (old / "ca.crt").read_text())
        project(new, new)
        eventually(lambda: handshake(server, (new / "ca.crt").read_text()))
        assert server.metric("certificate_loads_total", result="error") == 3
        eventually(lambda: server.metric("certificate_loads_total", result="ok") == 2)


@pytest.mark.parametrize(("shift", "words"), [(0, "not valid until"), (4 * DAY, "expired at")])
def test_files_that_are_no_longer_valid_make_a_replica_unready(tmp_path, clock, shift, words):
    clock.run_ahead(2 * DAY)
    directory = certs(tmp_path / "tls", "--lifetime=1d", env=clock.env)
    with file_server(directory, "--log-level=error", env=clock.env) as server:
        clock.run_ahead(shift)
        eventually(lambda: is_unready(server, words), PATIENCE)
        assert server.healthy()
        certs(directory, env=clock.env)
        eventually(server.ready, PATIENCE)


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
def test_tls_is_1_2_or_newer(tmp_path):
    def negotiate(version):
        context = ssl.create_default_context(cafile=tmp_path / "ca.crt")
        context.set_ciphers("ALL:@SECLEVEL=0")
        context.minimum_version = context.maximum_version = version
        with (
            socket.create_connection(("127.0.0.1", server.port), 10) as connection,
            context.wrap_socket(connection, server_hostname="localhost") as tls,
        ):
            return tls.version()

    with file_server(certs(tmp_path)) as server:
        assert negotiate(ssl.TLSVersion.TLSv1_3) == "TLSv1.3"
        assert negotiate(ssl.TLSVersion.TLSv1_2) == "TLSv1.2"
        for version in (ssl.TLSVersion.TLSv1_1, ssl.TLSVersion.TLSv1):
            # The refusal must be the server's, not that of our own library.
            with pytest.raises(OSError, match="EOF|ALERT|reset"):
                negotiate(version)


def test_client_ca_admits_only_its_own_clients(tmp_path):
    def new_pair(name, *flags):
        cert, key = str(tmp_path / f"{name}.crt"), str(tmp_path / f"{name}.key")
        openssl(
            *("req", "-x509", "-nodes", "-subj", f"/CN={name}", "-keyout", key, "-out", cert),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", *flags),
        )
        return cert, key

    def is_heard(pair):
        server.http.close()
        server.http.cert = pair
        with contextlib.suppress(OSError):
            return server.post(b"not a review").status_code == 400
        return False

    def client_of(ca, name, usage="clientAuth"):
        extensions = ("-addext", "basicConstraints=CA:FALSE", "-addext")
        return new_pair(
            name, "-CA", ca[0], "-CAkey", ca[1], *extensions, f"extendedKeyUsage={usage}"
        )

    ours, theirs = new_pair("ours"), new_pair("theirs")
    with file_server(certs(tmp_path), f"--client-ca={ours[0]}") as server:
        assert is_heard(client_of(ours, "apiserver"))
        assert not is_heard(None)
        assert not is_heard(client_of(theirs, "stranger"))
        assert not is_heard(client_of(ours, "some-server", "serverAuth"))
