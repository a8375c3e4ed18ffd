"""A SparkConnect under the real operator. The simulator plays the server."""

import pytest
from harness import build, expect
from harness.process import eventually
from stage import connect
from stage.clusters import EMPTY
from stage.comparison import START_SECONDS, assert_runs
from stage.job import QUEUE, Job
from stage.launchers import spark_submit
from stage.simulator import Pods, bound
from stage.site import settles, until
from stage.timeline import Timeline

JOB = Job(2, name="shared")
GROUP = "spark-shared-connect"
RUNNING = Pods(drivers=1, executors=2)
WHOLE_JOB = expect.size(5, f"{3 * 1408}Mi")
PREEMPTABLE = "volcano.sh/preemptable"
IDLE_SECONDS = 60

PLACED = connect.placed(JOB)
UNPLACED = {key: value for key, value in JOB.conf().items() if "scheduler" not in key}
# Where the scheduler and the queue are named.
SPELLINGS = {
    "both-templates": connect.resource(JOB, UNPLACED, PLACED, PLACED),
    "server-template": connect.resource(JOB, UNPLACED, server=PLACED),
    "executor-template": connect.resource(JOB, UNPLACED, executor=PLACED),
    "settings": connect.resource(JOB, JOB.conf_with_queue()),
    "own-annotation": connect.resource(JOB, JOB.conf(), annotations={build.QUEUE_NAME: QUEUE}),
}


def start(site, spelling="both-templates"):
    site.start_operator()
    resource = site.ns.create(SPELLINGS[spelling])
    assert_runs(site, JOB)
    return resource


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_server_and_its_executors_share_one_right_group(site, spelling):
    EMPTY.set_up(site)
    site.start_spark_gang()
    timeline = site.enter_context(Timeline(site.ns))
    resource = start(site, spelling)
    settles(lambda: (site.pods(JOB.name), site.queues_of_groups()), ([RUNNING], {GROUP: QUEUE}))

    server, *executors = site.simulator.history_of(JOB.name)
    group = expect.one_group(site.ns, GROUP, QUEUE, WHOLE_JOB, resource)
    expect.group_is(timeline.group_at(timeline.first(server, bound), GROUP), QUEUE, WHOLE_JOB)
    for pod in (server, *executors):
        expect.member(pod, GROUP)
    assert server["metadata"]["annotations"][PREEMPTABLE] == "false"
    for unprotected in (group, *executors):
        assert unprotected["metadata"].get("annotations", {}).get(PREEMPTABLE) != "false"


def test_without_spark_gang_they_have_two_groups(site):
    EMPTY.set_up(site)
    start(site)
    assert list(site.queues_of_groups().values()) == [QUEUE, QUEUE]


def test_a_server_that_is_deleted_comes_back_in_the_same_group(site):
    EMPTY.set_up(site)
    site.start_spark_gang()
    resource = start(site)
    site.api.delete(site.simulator.seen("driver")[0])
    until(lambda: len(site.simulator.seen("driver")) == 2)
    settles(lambda: site.pods(JOB.name), [RUNNING])
    expect.one_group(site.ns, GROUP, QUEUE, WHOLE_JOB, resource)


def test_an_idle_server_gives_the_room_of_its_executors_to_a_job_that_waits(site):
    """The queue fits the server's whole job, or the server and the other job."""
    other = Job(1, name="other")
    EMPTY._replace(queue_limits={"cpu": "5"}).set_up(site)
    site.start_spark_gang()
    start(site)
    site.simulator.restart_executors(JOB.name, 0)
    settles(lambda: expect.reserved(site.ns.groups()[GROUP]), WHOLE_JOB)

    spark_submit(site, other)
    eventually(lambda: site.pods("other") == [Pods(1, 1)], IDLE_SECONDS + START_SECONDS)
    assert expect.reserved(site.ns.groups()[GROUP]) == expect.pods(1)

    site.simulator.finish("other")
    site.simulator.restart_executors(JOB.name, 2)
    assert_runs(site, JOB)
