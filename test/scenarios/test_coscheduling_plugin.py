"""Jobs under the real coscheduling plugin. Each pod takes 1 cpu, except in the table of cases."""

import pytest
from harness import build, expect
from harness.api import COSCHEDULING_GROUP, POD, PRIORITY_CLASS
from stage import launchers, workloads
from stage.causes import NODES
from stage.clusters import DAEMONS, EMPTY, GROWING, NO_GPU_YET, SMALL, TAINTED
from stage.comparison import RUNS, Case, assert_runs, compare
from stage.coscheduling import COSCHEDULING, GROUP_LABEL, groups
from stage.job import Job
from stage.launchers import client, kubeflow_off, spark_connect, spark_submit
from stage.simulator import Pods, bound, live
from stage.site import Site, becomes, settles, until
from stage.timeline import Timeline
from stage.user import User

JOB = Job(3, cores=1, scheduler=COSCHEDULING)
CASES = [
    Case(cluster, launcher, RUNS, blamed, COSCHEDULING)
    for cluster, blamed, its_launchers in [
        (EMPTY, None, [kubeflow_off, spark_submit, client, spark_connect]),
        (SMALL, NODES, [spark_submit, client]),
        (DAEMONS, NODES, [kubeflow_off, spark_submit, client]),
        (TAINTED, None, [spark_submit]),
        (GROWING, NODES, [spark_submit]),
        (NO_GPU_YET, NODES, [spark_submit]),
    ]
    for launcher in its_launchers
]


@pytest.fixture(scope="module")
def plane(no_volcano):
    """The arguments of a Site, on which the plugin can be started."""
    COSCHEDULING.install(no_volcano[0])
    return no_volcano


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_job_that_runs_without_spark_gang_runs_with_it(plane, case):
    compare(plane, case)


@pytest.fixture
def site(plane):
    """With one node of 6 cpu."""
    with Site(*plane) as site:
        site.nodes(1, 6)
        COSCHEDULING.start(site)
        yield site


def run(site, job, launcher=spark_submit):
    launcher(site, job)
    assert_runs(site, job)


def real_operator(site, job):
    site.start_operator(["--enable-batch-scheduler", f"--kube-scheduler-names={COSCHEDULING.name}"])
    policy = {"type": "OnFailure", "onFailureRetries": 1, "onFailureRetryInterval": 1}
    site.ns.create(build.merge(job.application(), {"spec": {"restartPolicy": policy}}))


def assert_whole_in_one_group(site, timeline):
    """The newest run is in the only group, which had its size when its driver was bound."""
    becomes(lambda: site.pods(JOB.name), [Pods(1, 3)])
    driver, *executors = filter(live, site.simulator.history_of(JOB.name))
    (name,) = groups(site)
    assert {pod["metadata"]["labels"][GROUP_LABEL] for pod in [driver, *executors]} == {name}
    changes = timeline.of(POD, driver["metadata"]["name"])
    uid = driver["metadata"]["uid"]
    binding = next(c for c in changes if c.object["metadata"]["uid"] == uid and bound(c.object))
    earlier = [c for c in timeline.of(COSCHEDULING_GROUP, name) if c.revision < binding.revision]
    expect.group_is(earlier[-1].object, None, expect.pods(4))


@pytest.mark.parametrize("launcher", [real_operator, kubeflow_off, launchers.real_submit])
def test_a_job_has_one_group_of_its_size_until_it_ends(site, launcher):
    site.start_spark_gang()
    timeline = site.enter_context(Timeline(site.ns, (POD, COSCHEDULING_GROUP)))
    launcher(site, JOB)
    assert_whole_in_one_group(site, timeline)
    assert User(site).jobs().popitem()[1]["state"] == "Running"
    site.simulator.finish(JOB.name)
    becomes(lambda: groups(site), {})


def test_the_operators_retry_is_sized_again(site):
    site.start_spark_gang()
    timeline = site.enter_context(Timeline(site.ns, (POD, COSCHEDULING_GROUP)))
    run(site, JOB, real_operator)
    until(lambda: site.state(JOB.name) == "RUNNING")
    site.api.set_status(site.simulator.seen("driver")[0], phase="Failed")
    becomes(lambda: len(site.simulator.seen("driver")), 2)
    assert_whole_in_one_group(site, timeline)


@pytest.mark.parametrize("launcher", [spark_submit, client])
def test_executors_are_replaced_on_a_node_that_has_filled(site, launcher):
    site.start_spark_gang()
    run(site, JOB, launcher)
    site.simulator.scale(JOB.name, 0)
    until(lambda: not any(map(live, site.simulator.seen("executor"))))
    workloads.daemon(site.neighbour(), "node-0", cpu=4)
    site.simulator.scale(JOB.name, 3)
    becomes(lambda: site.pods(JOB.name)[0][1:], (2, 1) if launcher is client else (1, 2))


def test_dynamic_allocation_grows_from_no_executors(site):
    site.start_spark_gang()
    run(site, JOB._replace(executors=5, dynamic=True))


def test_a_second_job_is_told_why_it_waits_and_starts_when_the_first_ends(site):
    site.start_spark_gang()
    run(site, JOB._replace(name="first"))
    spark_submit(site, JOB)
    settles(lambda: site.pods(JOB.name), [Pods(pending=1)])
    told = User(site).jobs()["job-driver"]
    assert (told["state"], told["cause"]) == ("Waiting", "queue-full"), told
    assert "2 of its 6 cpu free, and the job needs 4" in told["reason"]
    site.simulator.finish("first")
    assert_runs(site, JOB)


def test_freed_room_is_used_while_another_job_runs_on(site):
    """The plugin itself does not try a refused pod again when another pod ends."""
    site.start_spark_gang("--max-wait=0")
    for name in ("endless", "first"):
        run(site, JOB._replace(name=name, executors=1))
    spark_submit(site, JOB)
    settles(lambda: site.pods(JOB.name), [Pods(pending=1)])
    site.simulator.finish("first")
    assert_runs(site, JOB)
    assert not site.messages("ReservationReduced")


def test_after_max_wait_a_job_starts_with_what_fits(site):
    site.start_spark_gang("--max-wait=3s")
    run(site, JOB._replace(name="endless"))
    spark_submit(site, JOB)
    settles(lambda: site.pods(JOB.name), [Pods(1, 1, pending=2)])


@pytest.mark.parametrize("holder", ["spark", "daemon"])
def test_a_job_that_has_waited_long_starts_as_soon_as_the_node_is_free(site, holder):
    site.start_spark_gang("--max-wait=1s")
    if holder == "spark":
        run(site, JOB._replace(name="first", executors=5))
    else:
        daemon = workloads.daemon(site.neighbour(), "node-0", cpu=6)
    spark_submit(site, JOB)
    for _ in range(3):
        settles(lambda: site.pods(JOB.name), [Pods(pending=1)])
    site.simulator.finish("first") if holder == "spark" else site.api.delete(daemon)
    assert_runs(site, JOB)


def test_a_backlog_finishes(site):
    """Without spark-gang, six of these drivers would fill the node."""
    site.start_spark_gang()
    for number in range(8):
        spark_submit(site, JOB._replace(name=f"job-{number}", work=3))
    becomes(lambda: len(site.simulator.finished), 8)
    becomes(lambda: groups(site), {})


@pytest.mark.parametrize("holder", ["spark", "daemon"])
@pytest.mark.parametrize("installed", [False, True], ids=["without", "with"])
def test_a_job_of_higher_priority_preempts(site, holder, installed):
    if installed:
        site.start_spark_gang()
    if holder == "spark":
        run(site, JOB._replace(name="first", executors=5))
    else:
        workloads.daemon(site.neighbour(), "node-0", cpu=6)
    site.api.apply(build.resource(PRIORITY_CLASS, "most-urgent", value=100000))
    spark_submit(site, JOB._replace(priority_class="most-urgent"))
    until(lambda: site.pods(JOB.name)[0].drivers)
