"""Quotas, and jobs that are over or broken, under Volcano and Kueue with the real quota controller."""

import pytest
from harness import build
from harness.api import APPLICATION
from harness.process import eventually
from stage import launchers
from stage.driver import injected
from stage.job import QUEUE, Job
from stage.kueue import KUEUE
from stage.schedulers import VOLCANO
from stage.simulator import Pods
from stage.site import PATIENCE, becomes, settles, until
from stage.user import User

# Eight such drivers fill the quota.
CROWDING = Job(2, driver_cores=3, work=4)
NAMES = [f"job-{number}" for number in range(8)]
QUOTA = {"requests.cpu": "24"}
SUBMISSION_SECONDS = 240
EVENT_SECONDS = 30


class Scheduled:
    """The tests for each scheduler. By default the queue fits one job of 7 cpu, and a driver."""

    scheduler = None

    def start(self, site, cpu="8"):
        self.scheduler.create_queue(site, QUEUE, {"cpu": cpu})
        self.scheduler.start(site)
        return self.scheduler.start_spark_gang(site)

    def job(self, name, template=None, **changes):
        return (template or Job(3))._replace(name=name, scheduler=self.scheduler, **changes)

    def test_applications_that_would_fill_a_quota_all_finish(self, site):
        site.quota("team", QUOTA)
        self.start(site, "100")
        site.start_operator()
        for name in NAMES:
            site.ns.create(self.job(name, CROWDING).application())
        apps = site.api.list(APPLICATION, site.ns.name)
        assert 0 < sum(app["spec"].get("suspend", False) for app in apps) < len(NAMES)
        eventually(lambda: sorted(site.simulator.finished) == NAMES, SUBMISSION_SECONDS)
        becomes(lambda: {site.state(name) for name in NAMES}, {"COMPLETED"})
        assert len(site.simulator.seen("driver")) == len(NAMES)

    def test_only_the_last_spark_submit_is_refused_and_the_rest_finish(self, site):
        site.quota("team", QUOTA)
        self.start(site, "100")
        site.simulator.pulling_images = True
        for name in NAMES[:-1]:
            launchers.spark_submit(site, self.job(name, CROWDING))
        last = self.job(NAMES[-1], CROWDING)
        with pytest.raises(AssertionError, match="could get an executor"):
            launchers.real_submit(site, last)
        site.simulator.pulling_images = False
        until(lambda: len(site.simulator.finished) >= 2)
        launchers.real_submit(site, last)
        becomes(lambda: sorted(site.simulator.finished), NAMES)

    def test_a_sidecar_that_outlives_spark_holds_only_its_pod(self, site):
        self.start(site)
        sidecar = build.container("proxy", "100m", "64Mi")
        site.simulator.lingering.add("over")
        launchers.spark_submit(
            site, self.job("over", settings=injected("driver", containers=[sidecar]))
        )
        until(lambda: site.simulator.pods("over").executors == 3)
        launchers.spark_submit(site, self.job("next", executors=2))
        settles(lambda: site.pods("next"), [Pods(pending=1)])
        site.simulator.finish("over")
        becomes(lambda: site.pods("over", "next"), [Pods(drivers=1), Pods(1, 2)])
        assert "next" not in str(site.messages("ReservationReduced")), "it started whole"
        found = User(site).doctor.findings()
        assert any(
            "over-driver" in each["message"] and "exited" in each["message"] for each in found
        )

    def assert_holds_no_room(self, site, broken, cause, culprit, healthy=None):
        def is_told():
            (told,) = (job for name, job in User(site).jobs().items() if name.startswith("broken"))
            assert (told["state"], told["cause"]) == ("Stuck", cause), told
            return culprit in told["reason"] and "add a node" not in told["fix"]

        launchers.real_submit(site, self.job("broken", settings=broken))
        until(is_told)
        launchers.spark_submit(site, self.job("healthy", settings=healthy))
        becomes(lambda: site.pods("healthy"), [Pods(1, 3)])
        assert is_told()

    def test_a_mistyped_claim_keeps_no_job_out(self, site):
        self.start(site)
        volume = "spark.kubernetes.driver.volumes.persistentVolumeClaim.data"
        broken = {f"{volume}.options.claimName": "dtaa", f"{volume}.mount.path": "/data"}
        self.assert_holds_no_room(site, broken, "cannot-start", "dtaa")

    def test_a_mistyped_selector_keeps_no_job_out(self, site):
        self.start(site)
        broken = {"spark.kubernetes.driver.node.selector.pool": "sprak"}
        self.assert_holds_no_room(site, broken, "node-selector", "sprak")

    def test_executors_that_a_quota_refuses_keep_no_job_out(self, site):
        site.quota("team", {"limits.cpu": "100"})
        self.start(site)
        broken = {"spark.kubernetes.driver.limit.cores": "1"}
        healthy = broken | {"spark.kubernetes.executor.limit.cores": "2"}
        self.assert_holds_no_room(site, broken, "executors-refused", "limits.cpu", healthy)

    def test_executors_that_a_limit_range_refuses_keep_no_job_out(self, site):
        site.limit_range(max={"memory": "2Gi"})
        self.start(site)
        broken = {"spark.executor.memory": "4g"}
        # Kueue itself holds a Workload against a LimitRange.
        cause = "refused" if self.scheduler is KUEUE else "executors-refused"
        self.assert_holds_no_room(site, broken, cause, "LimitRange")

    def test_a_deadlock_that_we_did_not_prevent_shows_in_the_gauge_and_the_event(self, site):
        site.quota("team", QUOTA)
        webhook = self.start(site, "100")
        site.simulator.pulling_images = True
        for name in NAMES[:2]:
            launchers.spark_submit(site, self.job(name, CROWDING))
        site.quota("lowered", {"requests.cpu": "6"})
        site.simulator.pulling_images = False
        eventually(lambda: webhook.metric("queue_jobs_stuck") == 2, EVENT_SECONDS + PATIENCE)
        eventually(lambda: "lowered" in str(site.messages("Waiting")), EVENT_SECONDS + PATIENCE)


class TestOnVolcano(Scheduled):
    scheduler = VOLCANO

    @pytest.fixture
    def site(self, release, site):
        site.nodes(2, 64, "256Gi")
        return site


class TestOnKueue(Scheduled):
    scheduler = KUEUE

    @pytest.fixture
    def site(self, kueue_site):
        return kueue_site
