"""Kueue with other settings, with Volcano behind it, and after spark-gang is uninstalled."""

import json

import pytest
from harness import build, expect
from harness.api import POD
from harness.release import Release
from stage import kueue, launchers, peers
from stage.job import QUEUE
from stage.kueue import JOB, KUEUE, KUEUE_BEFORE_VOLCANO
from stage.ledger import Ledger
from stage.simulator import Pods
from stage.site import Site, settles, until


def test_a_job_that_outlives_wait_for_pods_ready_is_not_evicted(tmp_path):
    """The job whose pods never start shows that the time has passed, and that Kueue evicts."""
    settings = {"waitForPodsReady": {"timeout": "5s"}}
    with kueue.control_plane(tmp_path, **settings) as arguments, Site(*arguments) as site:
        site.nodes(1, 16)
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


def test_spark_gang_stands_aside_for_kueues_own_integration(tmp_path):
    settings = {
        "integrations": {"frameworks": ["pod", "sparkoperator.k8s.io/sparkapplication"]},
        "featureGates": {"SparkApplicationIntegration": True},
    }
    with kueue.control_plane(tmp_path, **settings) as arguments, Site(*arguments) as site:
        site.nodes(1, 16)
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


@pytest.fixture(scope="module")
def with_both(tmp_path_factory):
    with (
        kueue.control_plane(tmp_path_factory.mktemp("both")) as (cluster, operator),
        peers.Volcano(cluster, peers.volcano_releases()[-1]).installed() as volcano,
    ):
        yield cluster, operator, volcano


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


def test_helm_uninstall_leaves_no_pod_behind_the_gate_and_no_quota_held(kueue_site):
    site = kueue_site
    KUEUE.create_queue(site, QUEUE, {"cpu": "4"})
    release = site.enter_context(Release(site.ns))
    release.install(kueue={"enabled": True})
    with release.replica():
        with Ledger(site.ns):
            launchers.kubeflow_dynamic(site, JOB._replace(name="running", executors=5))
            until(lambda: site.pods("running") == [Pods(1, 3, pending=2)])
            launchers.spark_submit(site, JOB._replace(name="waiting"))
            until(lambda: len(kueue.workloads(site)) == 6)  # Two jobs, and four surplus executors.
        release.uninstall()
    settles(lambda: site.pods("running", "waiting"), [Pods(1, 5), Pods(1, 2)])
    assert not kueue.workloads(site)
    assert kueue.cpu_in_use(site) == 0
