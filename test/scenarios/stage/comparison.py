"""Runs one case without spark-gang and with it, each time on a cluster that is set up afresh."""

from collections.abc import Callable
from typing import NamedTuple

from harness.process import eventually

from . import causes
from .clusters import Cluster
from .schedulers import VOLCANO
from .simulator import Pods, bound
from .site import Site, settles, until

# From a job's first pod to the running of all the executors that there is room for.
START_SECONDS = 30
EVENT_SECONDS = 5

# What becomes of a job without spark-gang.
RUNS = "it runs in its queue"
STRAYS = "it runs, but in the default queue"
ESCAPES = "its driver runs in its queue, and its executors in none"
STUCK = "its driver is never placed"


class Case(NamedTuple):
    cluster: Cluster
    launcher: Callable
    without: str
    blamed: str | None  # the cause that spark-gang's Events name, if the job does not fit
    scheduler: object = VOLCANO
    may_fit: bool = False  # if the scheduler is quicker than the quota's count of its pods

    def __str__(self):
        return f"{self.cluster.name}-{self.launcher.__name__}"

    @property
    def job(self):
        return self.cluster.job._replace(scheduler=self.scheduler)


def assert_runs(site, job, executors=None, queues=None):
    """In time, the job has at least these executors in these queues. By default, what it asked for."""
    executors, queues = executors or job.executors, queues or {job.queue}
    until(lambda: site.simulator.history_of(job.name))

    def has_its_executors():
        assert (pods := site.simulator.pods(job.name)).executors >= executors, (
            f"{pods}; the Events are {[event['message'] for event in site.ns.events()]}"
        )
        return True

    eventually(has_its_executors, START_SECONDS)
    placed = filter(bound, site.simulator.history_of(job.name))
    assert {job.scheduler.queue_of(site, pod) for pod in placed} == queues


def assert_runs_to_its_end(site, job, executors=None, queues=None):
    assert_runs(site, job, executors, queues)
    site.simulator.finish(job.name)
    until(lambda: job.name in site.simulator.finished)


def run_without(site, case):
    case.launcher(site, case.job)
    if case.without == STUCK:
        settles(lambda: site.pods(case.job.name), [Pods(pending=1)])
    else:
        own, default = case.job.queue, case.scheduler.default_queue
        queues = {RUNS: {own}, STRAYS: {default}, ESCAPES: {own, default}}[case.without]
        assert_runs_to_its_end(site, case.job, case.cluster.room, queues)


def run_with(site, case):
    case.scheduler.start_spark_gang(site)
    case.launcher(site, case.job)
    assert_runs_to_its_end(site, case.job, case.cluster.room)
    if case.blamed and (causes.shortfalls(site) or not case.may_fit):
        eventually(lambda: causes.assert_blamed(site, case.blamed), EVENT_SECONDS)
    elif not case.blamed:
        assert not causes.shortfalls(site)
    if case.cluster.pool:
        for event in site.ns.events():
            assert event["reason"] != "TooLargeToRun", event["message"]
            assert "ask for less" not in event["message"]


def compare(release, case):
    """`release` is the arguments of a Site."""
    for run in (run_without, run_with):
        with Site(*release) as site:
            case.cluster.set_up(site, case.scheduler)
            run(site, case)
