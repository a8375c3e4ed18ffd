"""Jobs of Apache's real operator, on Volcano and under Kueue."""

import pytest
from harness import build, expect
from harness.api import APACHE_APPLICATION
from stage import apache, kueue
from stage.comparison import assert_runs
from stage.job import QUEUE, Job
from stage.kueue import KUEUE
from stage.ledger import has
from stage.schedulers import VOLCANO
from stage.simulator import Pods, bound, live
from stage.site import Site, becomes, settles, until
from stage.user import User

SIDECAR = build.container("log-shipper", "100m", "64Mi")
WITH_SIDECAR = {"podTemplateSpec": {"spec": {"containers": [{"name": "spark-main"}, SIDECAR]}}}
# How each application differs from a Java job with a driver and two executors.
SHAPES = {
    "java": {},
    "python": {
        "jars": None,
        "mainClass": None,
        "pyFiles": "local:///opt/app/job.py",
        "sparkConf": {"spark.executor.memory": "4g", "spark.executor.pyspark.memory": "512m"},
    },
    "templates": {"driverSpec": WITH_SIDECAR, "executorSpec": WITH_SIDECAR},
}


class Stage:
    """A Site with spark-gang, and a queue of 4 cpu. Each pod takes 1."""

    def __init__(self, site, scheduler):
        self.site, self.scheduler = site, scheduler
        site.nodes(2, 16)
        scheduler.create_queue(site, QUEUE, {"cpu": "4"})
        scheduler.start(site)
        scheduler.start_spark_gang(site)

    def submit(self, name="job", executors=2, dynamic=False, **spec):
        job = Job(executors, cores=1, dynamic=dynamic, name=name, scheduler=self.scheduler)
        apache.submit(self.site, job, **spec)
        return job

    def run(self, *arguments, **more):
        job = self.submit(*arguments, **more)
        assert_runs(self.site, job)
        self.reaches(job, "RunningHealthy")
        return job

    def reaches(self, job, state):
        until(lambda: state in apache.states(self.site, job.name))

    def finish(self, job):
        self.site.simulator.finish(job.name)
        self.reaches(job, "Succeeded")

    def reservations(self):
        """What each of the namespace's groups or Workloads holds."""
        if self.scheduler is VOLCANO:
            return [expect.reserved(group) for group in self.site.ns.groups().values()]
        return [
            total(
                pod_set["template"]
                for pod_set in workload["spec"]["podSets"]
                for _ in range(pod_set["count"])
            )
            for workload in kueue.workloads(self.site)
            if not has(workload, "Finished")
        ]

    def live_pods(self, job):
        return [pod for pod in self.site.simulator.history_of(job.name) if live(pod) and bound(pod)]


def total(pods):
    """What some pods or pod templates request."""
    requests = [
        build.amounts(container["resources"]["requests"])
        for pod in pods
        for container in pod["spec"]["containers"]
    ]
    return {name: sum(each[name] for each in requests) for name in ("cpu", "memory")}


@pytest.fixture(scope="module")
def operator_beside_volcano(release):
    with apache.operator(release[0]):
        yield


@pytest.fixture(scope="module")
def operator_beside_kueue(kueue_plane):
    manager, _ = kueue_plane
    with apache.operator(manager.cluster):
        yield


@pytest.fixture
def on_volcano(operator_beside_volcano, site):
    return Stage(site, VOLCANO)


@pytest.fixture
def on_kueue(operator_beside_kueue, with_kueue):
    with Site(*with_kueue) as site:
        yield Stage(site, KUEUE)


def each_shape_is_reserved_exactly(stage):
    for name, spec in SHAPES.items():
        job = stage.submit(name, **spec)
        # What was reserved before any executor showed its size.
        stage.site.simulator.pulling_images = True
        becomes(lambda job=job: stage.site.pods(job.name), [Pods(1)])
        predicted = stage.reservations()
        stage.site.simulator.pulling_images = False
        assert_runs(stage.site, job)
        assert predicted == [total(stage.live_pods(job))], name
        stage.reaches(job, "RunningHealthy")
        stage.finish(job)
        becomes(stage.reservations, [])


def a_second_job_waits_and_is_told_why(stage):
    first = stage.run("first")
    second = stage.submit("second")
    settles(lambda: stage.site.pods("second"), [Pods(pending=1)])
    told = User(stage.site).jobs()["second"]
    assert (told["state"], told["cause"], told["queue"]) == ("Waiting", "queue-full", QUEUE), told
    until(lambda: stage.site.messages("Waiting"))
    stage.finish(first)
    assert_runs(stage.site, second)


def executors_come_and_go(stage):
    job, simulator = stage.run(executors=3, dynamic=True), stage.site.simulator
    for count in (0, 3):
        simulator.scale(job.name, count)
        becomes(lambda: stage.site.pods(job.name), [Pods(1, count)])
    simulator.terminate(stage.live_pods(job)[-1])
    until(lambda: simulator.lost(job.name).executors == 4)
    becomes(lambda: stage.site.pods(job.name), [Pods(1, 3)])
    stage.finish(job)
    becomes(stage.reservations, [])


def runs_again(stage, job, attempts):
    becomes(lambda: len(stage.site.simulator.seen("driver")), attempts)
    becomes(lambda: stage.site.pods(job.name), [Pods(1, job.executors)])
    becomes(stage.reservations, [expect.pods(1 + job.executors)])
    assert {job.scheduler.queue_of(stage.site, pod) for pod in stage.live_pods(job)} == {QUEUE}


def a_failed_job_is_restarted(stage, conf=None):
    restarts = {"restartPolicy": "Always", "maxRestartAttempts": 2, "restartBackoffMillis": 1000}
    job = stage.run(applicationTolerations={"restartConfig": restarts}, sparkConf=conf or {})
    stage.site.api.set_status(stage.live_pods(job)[0], phase="Failed")
    runs_again(stage, job, attempts=2)
    stage.reaches(job, "RunningHealthy")
    stage.site.simulator.finish(job.name)
    runs_again(stage, job, attempts=3)


def a_job_with_a_fixed_id_is_restarted(stage):
    a_failed_job_is_restarted(stage, {"spark.app.id": "nightly"})


def a_job_is_deleted_and_applied_again(stage):
    """The operator makes the application id from the name, so both runs have the same one."""
    job = stage.run()
    stage.site.api.delete(stage.site.ns.get(APACHE_APPLICATION, job.name))
    until(lambda: not stage.site.ns.get(APACHE_APPLICATION, job.name))
    runs_again(stage, stage.submit(executors=3), attempts=2)


def kept_pods_hold_no_room(stage):
    stage.finish(stage.run("kept", applicationTolerations={"resourceRetainPolicy": "Always"}))
    becomes(stage.reservations, [])
    stage.run("next", executors=3)


def the_operator_gives_up_on_a_waiting_job(stage):
    stage.run("first", executors=3)
    limits = {"applicationTimeoutConfig": {"driverStartTimeoutMillis": 3000}}
    job = stage.submit("impatient", applicationTolerations=limits)
    stage.reaches(job, "DriverStartTimedOut")
    becomes(stage.reservations, [expect.pods(4)])


def the_operator_gives_up_on_a_job_that_runs_in_part(stage):
    tolerations = {
        "instanceConfig": {"initExecutors": 5, "minExecutors": 5, "maxExecutors": 5},
        "applicationTimeoutConfig": {"executorStartTimeoutMillis": 5000},
    }
    job = stage.submit(executors=5, applicationTolerations=tolerations)
    stage.reaches(job, "ExecutorsStartTimedOut")
    assert stage.site.simulator.most_executors[job.name] == 3
    becomes(stage.reservations, [])


STORIES = [
    each_shape_is_reserved_exactly,
    a_second_job_waits_and_is_told_why,
    executors_come_and_go,
    a_failed_job_is_restarted,
    a_job_with_a_fixed_id_is_restarted,
    a_job_is_deleted_and_applied_again,
    kept_pods_hold_no_room,
    the_operator_gives_up_on_a_waiting_job,
    the_operator_gives_up_on_a_job_that_runs_in_part,
]


@pytest.mark.parametrize("story", STORIES)
def test_on_volcano(on_volcano, story):
    story(on_volcano)


@pytest.mark.parametrize("story", STORIES)
def test_on_kueue(on_kueue, story):
    story(on_kueue)
