"""Gangs in YuniKorn's queues: those that it rejects, the ways out, and a backlog."""

import pytest
from harness.api import POD
from stage.comparison import assert_runs_to_its_end
from stage.job import QUEUE, Job, marks
from stage.launchers import hinted_submit, kubeflow, kubeflow_off
from stage.site import Site, until
from stage.yunikorn import TASK_GROUPS, YUNIKORN

# Its gang is 9 cpu.
JOB = Job(4, scheduler=YUNIKORN)
SMALL = {"limits": {"cpu": "5"}}
FAIR = {"policy": "fair"}
ELASTIC = ("spark-gang/reservation", "elastic")
NO_GANG = (TASK_GROUPS, "[]")


@pytest.fixture
def site(no_volcano):
    with Site(*no_volcano) as site:
        yield site


def set_up(site, cpu, **queue):
    YUNIKORN.create_queue(site, QUEUE, **queue)
    YUNIKORN.start(site)
    site.nodes(2, cpu)
    site.start_spark_gang()


@pytest.mark.parametrize("launcher", [kubeflow, hinted_submit])
@pytest.mark.parametrize(
    ("queue", "cause", "fix", "executors"),
    [(SMALL, "maximum", ELASTIC, 2), (SMALL, "maximum", NO_GANG, 2), (FAIR, "FIFO", NO_GANG, 4)],
    ids=["small-elastic", "small-no-gang", "fair-no-gang"],
)
def test_a_rejected_job_runs_once_it_does_as_told(site, launcher, queue, cause, fix, executors):
    set_up(site, 16, **queue)
    launcher(site, JOB._replace(name="rejected"))
    (event,) = until(site.ns.events)
    assert site.ns.get(POD, "rejected-driver")["status"]["reason"] == "ApplicationRejected"
    assert event["reason"] == "GangRejected"
    assert cause in event["message"]
    assert "=".join(fix) in event["message"]

    job = JOB._replace(settings=marks("annotation", dict([fix]), ["driver"]))
    launcher(site, job)
    assert_runs_to_its_end(site, job, executors, {QUEUE})


@pytest.mark.parametrize("launcher", [kubeflow, kubeflow_off])
def test_eight_jobs_larger_than_the_cluster_take_turns_in_a_queue_that_says_so(site, launcher):
    set_up(site, 5, maxapplications=1)
    names = [f"job-{number}" for number in range(8)]
    for name in names:
        launcher(site, Job(8, name=name, work=8, scheduler=YUNIKORN))
    until(lambda: sorted(site.simulator.finished) == names)
    assert site.simulator.most_drivers <= 2
