"""Kueue with other settings, with Volcano behind it, and after spark-gang is uninstalled."""

import json

import pytest
from harness import build, expect
from harness.api import POD
from harness.release import Release
from stage import kueue, launchers, peers
from stage.driver import STARTUP
from stage.job import QUEUE
from stage.kueue import JOB, KUEUE, KUEUE_BEFORE_VOLCANO
from stage.ledger import PREFIX, Ledger, has
from stage.simulator import Pods
from stage.site import Site, becomes, settles, until
from stage.user import User


@pytest.fixture
def site(kueue_site):
    return kueue_site


@pytest.mark.configured(waitForPodsReady={"timeout": "8s"})
def test_a_job_that_outlives_wait_for_pods_ready_is_not_evicted(site):
    """The job whose pods never start shows that the time has passed, and that Kueue evicts."""
    KUEUE.create_queue(site, QUEUE)
    kueue.start_spark_gang(site)
    launchers.kubeflow(site, JOB._replace(name="fixed"))
    launchers.kubeflow_dynamic(site, JOB._replace(name="dynamic"))
    launchers.client(site, JOB._replace(name="client"))
    names, whole = ("fixed", "dynamic", "client"), [Pods(1, 2), Pods(1, 2), Pods(0, 2)]
    until(lambda: site.pods(*names) == whole)
    site.simulator.without_image.add("stuck")
    launchers.spark_submit(site, JOB._replace(name="stuck"))
    until(lambda: site.messages("Evicted"))
    settles(lambda: site.pods(*names, "stuck"), [*whole, Pods()])
    assert len(site.simulator.seen("executor")) == 6


@pytest.mark.configured(
    integrations={"frameworks": ["pod", "sparkoperator.k8s.io/sparkapplication"]},
    featureGates={"SparkApplicationIntegration": True},
)
def test_spark_gang_stands_aside_for_kueues_own_integration(site):
    KUEUE.create_queue(site, QUEUE)
    webhook, ledger = kueue.start_spark_gang(site)
    ledger.exempt.add(JOB.name)
    site.start_operator(flags=())
    cpu = {"coreRequest": "1"}  # Kueue's integration does not read `cores`.
    site.ns.create(build.merge(JOB.application(), {"spec": {"driver": cpu, "executor": cpu}}))
    settles(lambda: (site.pods(JOB.name), kueue.cpu_in_use(site)), ([Pods(1, 2)], 3))
    (workload,) = kueue.workloads(site)
    assert workload["metadata"]["ownerReferences"][0]["kind"] == "SparkApplication"
    assert "spark-gang/" not in json.dumps(site.api.list(POD, site.ns.name))
    assert webhook.writes(namespace=site.ns.name) == []


BLOCKING = {"timeout": "5m", "blockAdmission": True}


@pytest.mark.configured(waitForPodsReady=BLOCKING)
def test_blocked_admission_starts_one_job_at_a_time_so_drivers_do_not_fill_a_node(bare_kueue_site):
    """The quota is above what the node has. Each job is 2 + 2 x 3 cpu, and the node holds one."""
    site = bare_kueue_site
    site.nodes(1, 8)
    KUEUE.create_queue(site, QUEUE)
    kueue.start_spark_gang(site)
    job = JOB._replace(driver_cores=2, cores=3, work=2, settings={STARTUP: "2"})
    for name in "abcd":
        launchers.spark_submit(site, job._replace(name=name))
    becomes(lambda: sorted(site.simulator.finished), list("abcd"))
    assert site.simulator.most_drivers <= 2
    assert not site.messages("Evicted")


@pytest.mark.configured(waitForPodsReady=BLOCKING)
def test_blocked_admission_lets_executors_start_together_and_none_holds_others_up(site):
    KUEUE.create_queue(site, QUEUE)
    KUEUE.create_queue(site, "other")
    kueue.start_spark_gang(site)
    launchers.spark_submit(site, JOB)
    becomes(lambda: site.pods("job"), [Pods(1, 2)])
    until(lambda: has(kueue.workload_of(site, "job"), "PodsReady"))
    site.simulator.pulling_images = True
    site.simulator.scale("job", 20)
    becomes(lambda: site.pods("job"), [Pods(1, 20)])
    fits_no_node = site.simulator.add_executor("job", 1, **{"spark.executor.cores": "100"})
    until(lambda: not site.api.reread(fits_no_node)["spec"].get("schedulingGates"))
    for name in "ab":
        launchers.spark_submit(site, JOB._replace(name=name, queue="other"))
    becomes(lambda: site.pods("a", "b"), [Pods(drivers=1), Pods(pending=1)])
    becomes(lambda: User(site).jobs()["b-driver"].get("cause"), "admission-blocked")
    site.simulator.pulling_images = False
    becomes(lambda: site.pods("a", "b"), [Pods(1, 2)] * 2)


def test_a_cluster_queue_with_multikueue_is_left_to_kueue(site):
    """It has no other cluster to send the job to, so the job stays as Kueue queued it."""
    spec = {"controllerName": f"{PREFIX}multikueue"}
    check = kueue.create(site, kueue.ADMISSION_CHECK, "elsewhere", spec=spec)
    KUEUE.create_queue(site, QUEUE, is_active=False, **kueue.checks(check))
    kueue.start_spark_gang(site)
    driver = launchers.spark_submit(site, JOB)
    assert "spark-gang/" not in json.dumps(driver)
    assert {"name": f"{PREFIX}admission"} in driver["spec"]["schedulingGates"]
    assert [each["name"] for each in kueue.workload_of(site, "job")["spec"]["podSets"]] == ["main"]
    assert "MultiKueue" in until(lambda: site.messages("ExecutorsNotCounted"))[0]
    assert len(kueue.workloads(site)) == 1


@pytest.fixture(scope="module")
def with_both(tmp_path_factory):
    with kueue.control_plane(tmp_path_factory.mktemp("both")) as manager:
        manager.configure({})
        with peers.Volcano(manager.cluster, peers.volcano_releases()[-1]).installed() as volcano:
            yield manager.cluster, manager.operator, volcano


@pytest.mark.parametrize("launcher", ["kubeflow_off", "spark_submit", "client"])
def test_kueue_admits_a_job_and_then_volcano_places_it(with_both, launcher):
    job, drivers = JOB._replace(scheduler=KUEUE_BEFORE_VOLCANO), int(launcher != "client")
    with Site(*with_both) as site:
        site.nodes(1, 16)
        job.scheduler.start(site)
        job.scheduler.create_queue(site, QUEUE)
        KUEUE.create_queue(site, QUEUE, {"cpu": "3"})
        _, ledger = kueue.start_spark_gang(site)
        for name in "ab":
            getattr(launchers, launcher)(site, job._replace(name=name))
            until(lambda: site.pods("a") == [Pods(drivers, 2)])
        settles(lambda: site.pods("b"), [Pods(pending=drivers or 2)])
        assert "minResources" not in site.group_of("b")["spec"], "it holds room while it waits"
        site.simulator.finish("a")
        until(lambda: site.pods("b") == [Pods(drivers, 2)])
        expect.group_is(site.group_of("b"), QUEUE, expect.pods(drivers + 2))
        assert ledger.most_jobs() == 1


def test_helm_uninstall_leaves_no_pod_behind_the_gate_and_no_quota_held(site):
    KUEUE.create_queue(site, QUEUE, {"cpu": "4"})
    release = site.enter_context(Release(site.ns))
    release.install(kueue={"enabled": True})
    with release.replica():
        with Ledger(site.ns):
            launchers.kubeflow_dynamic(site, JOB._replace(name="running", executors=5))
            until(lambda: site.pods("running") == [Pods(1, 3, pending=2)])
            launchers.spark_submit(site, JOB._replace(name="waiting"))
            kueue.workload_of(site, "waiting")
        release.uninstall()
    settles(lambda: site.pods("running", "waiting"), [Pods(1, 5), Pods(1, 2)])
    assert not kueue.workloads(site)
    assert kueue.cpu_in_use(site) == 0
