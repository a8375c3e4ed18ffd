"""helm install, test, upgrade and uninstall, against the real API server."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import build, expect, jobs
from harness.api import GROUP, POD, SECRET, ApiError, Kind
from harness.control_plane import load_yaml, openssl
from harness.process import eventually
from harness.release import Release, run_the_main_job
from harness.webhook import BINARY


@pytest.fixture
def release(ns):
    with Release(ns) as release:
        yield release


def trust(release):
    """The CA's Secret and the hooks' bundles."""
    hooks = release.configuration()["webhooks"]
    secret = release.ns.get(SECRET, f"{release.name}-ca")
    return secret["data"], [hook["clientConfig"]["caBundle"] for hook in hooks]


def test_an_upgrade_keeps_the_ca_and_applies_new_values(release, ns):
    release.install()
    with release.replica():
        run_the_main_job(ns)
        before = trust(release)
    # With no replica up, nothing could repair a bundle that the upgrade had blanked.
    release.upgrade(reservation="elastic", webhook={"timeoutSeconds": 7})
    assert trust(release) == before
    assert release.configuration()["webhooks"][0]["timeoutSeconds"] == 7
    with release.replica():
        run_the_main_job(ns, "elastic", executors=5, reserved=("2", "2816Mi"))
        assert trust(release) == before


@pytest.mark.parametrize("limited", [False, True], ids=["all-namespaces", "one-namespace"])
def test_uninstalling_hands_jobs_back_and_leaves_nothing_of_its_own(release, ns, api, limited):
    release.install(namespaces=[ns.name] if limited else [], networkPolicy={"enabled": True})
    installed = load_yaml(release.helm("get", "manifest", release.name).stdout)
    installed += load_yaml(release.helm("get", "hooks", release.name).stdout)
    with release.replica():
        run = jobs.start_with_feature_step(ns, ns.create(build.application()))
        eventually(lambda: expect.one_group(ns, jobs.APP_GROUP, reserves=expect.pods(2)))
        pods = api.list(POD, ns.name)
        printed = release.uninstall()
    assert [obj["kind"] for obj in installed if api.reread(obj)] == []
    assert api.list(POD, ns.name) == pods
    assert f"{ns.name}/{run.native_group}: created" in printed
    expect.group_is(ns.get(GROUP, run.native_group), reserves={}, owner=run.pod)
    expect.group_is(ns.get(GROUP, jobs.APP_GROUP), reserves={}, owner=run.app)
    expect.member(eventually(lambda: ns.create(run.executor(run.pod))), run.native_group)
    assert ns.create(build.Run(scheduler="volcano").driver())

    release.install()
    with release.replica():
        run_the_main_job(ns, "after-reinstalling")


def test_a_hand_back_that_fails_still_uninstalls_and_leaves_only_its_job(release, ns, api):
    release.install()
    installed = load_yaml(release.helm("get", "manifest", release.name).stdout)
    installed += load_yaml(release.helm("get", "hooks", release.name).stdout)
    release.fail_to_uninstall()
    assert [obj["kind"] for obj in installed if api.reread(obj)] == ["Job"]


@pytest.mark.slow
def test_the_ca_is_collected_after_uninstalling(release, ns):
    release.install()
    with release.replica():
        assert ns.get(SECRET, f"{release.name}-ca")
        release.uninstall()
    ns.cluster.start_controller_manager()
    try:
        eventually(lambda: ns.api.list(SECRET, ns.name) == [], timeout=60)
    finally:
        ns.cluster.stop_controller_manager()


def test_helm_test_passes_only_while_a_replica_answers(release, ns, api):
    release.install()
    with release.replica(), ThreadPoolExecutor() as background:
        helm = background.submit(release.helm, "test", release.name, "--timeout=90s")
        pod = eventually(lambda: ns.get(POD, f"{release.name}-test"), 60)
        subprocess.run([BINARY, *pod["spec"]["containers"][0]["args"]], check=True)
        api.set_status(pod, phase="Succeeded")
        helm.result()
        assert ns.groups() == {}

    failed = release.helm("test", release.name, "--timeout=60s", check=False)
    assert failed.returncode != 0
    assert "failed calling webhook" in failed.stderr


def test_a_users_own_secret_is_served_and_trusted(release, ns, tmp_path):
    mount = tmp_path / "etc/spark-gang/tls"
    mount.mkdir(parents=True)
    openssl(
        *("req", "-x509", "-nodes", "-subj", "/CN=mine", "-newkey", "rsa:2048"),
        *("-addext", f"subjectAltName=DNS:{release.name}.{ns.name}.svc"),
        *("-keyout", mount / "tls.key", "-out", mount / "tls.crt"),
    )
    secret = {"name": "mine", "caBundle": (mount / "tls.crt").read_text()}
    release.install(certificates={"mode": "secret", "secret": secret})
    spec = release.template()["spec"]
    assert spec["volumes"][0]["secret"]["secretName"] == "mine"
    assert tmp_path / spec["containers"][0]["volumeMounts"][0]["mountPath"][1:] == mount
    with release.replica(root=tmp_path):
        run_the_main_job(ns)
    assert ns.get(SECRET, f"{release.name}-ca") is None


def test_our_own_pods_start_in_a_spark_namespace_while_we_are_down(release, ns):
    def spark_pods_are_refused():
        try:
            ns.create(build.Run(scheduler="volcano").driver(), dryRun="All")
        except ApiError as error:
            return "failed calling webhook" in error.message
        return False

    release.install(namespaces=[ns.name])
    eventually(spark_pods_are_refused)
    replica = {**build.resource(POD, "replica"), "spec": release.template()["spec"]}
    replica["metadata"]["labels"] = release.template()["metadata"]["labels"]
    assert Kind.of(ns.create(replica)) == POD
