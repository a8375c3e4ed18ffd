"""`jobs` and `doctor` give a stuck job's true cause, and doing what they suggest frees it."""

import time

import pytest
from harness.api import APPLICATION, NODE, POD
from stage import launchers
from stage.clusters import EMPTY, QUOTA
from stage.job import QUEUE, Job
from stage.schedulers import VOLCANO
from stage.simulator import Pods
from stage.site import RESOURCE_QUOTA, settles, until
from stage.user import User
from stage.yunikorn import YUNIKORN

JOB = Job(1, cores=1)
RUNS, WAITS, STARVES = Pods(1, 1), Pods(pending=1), Pods(drivers=1, pending=1)
TWO_CPU = {"cpu": "2"}
TAINT = {"key": "dedicated", "value": "database", "effect": "NoSchedule"}
# The age from which a job that nobody has acted on counts as stuck.
OVERDUE_SECONDS = 60


@pytest.fixture(params=["alone", "with-webhook"])
def launch(request, site):
    """Starts a job as the operator does, on a cluster with spark-gang's webhook or without."""
    if request.param == "with-webhook":
        site.start_spark_gang()
    return lambda job: launchers.kubeflow(site, job)


def assert_stuck(site, name, cause, blames, suggests):
    """Both commands name the same culprit and the same cure."""
    __tracebackhide__ = True
    user = User(site)

    def diagnosed():
        job = user.jobs()[name]
        assert (job["state"], job.get("cause")) == ("Stuck", cause), job
        return job

    job = until(diagnosed)
    assert "Stuck" in user.read("jobs")
    assert suggests in user.read("jobs", name)
    print(user.doctor.run().stdout)
    assert blames in job["reason"]
    assert suggests in job["fix"]
    errors = [each for each in user.doctor.findings() if each["severity"] == "error"]
    assert any(blames in each["message"] and suggests in each["fix"] for each in errors), errors


def assert_freed(site, *names):
    __tracebackhide__ = True
    user = User(site)
    until(lambda: site.pods(*names) == [RUNS] * len(names))

    def all_run():
        jobs = user.jobs()
        assert [job["state"] for job in jobs.values()] == ["Running"] * len(names), jobs
        return jobs

    assert not any("cause" in job for job in until(all_run).values())
    findings = user.doctor.findings()
    assert not {"waiting-job", "pending-group"} & {each["check"] for each in findings}, findings


def start_two_drivers(site, launcher=launchers.spark_submit):
    """Both have a node before either asks for an executor."""
    site.simulator.pulling_images = True
    for name in "ab":
        launcher(site, JOB._replace(name=name))
    until(lambda: site.pods("a", "b") == [Pods(drivers=1)] * 2)
    site.simulator.pulling_images = False


def delete_job(site, name):
    """No garbage collector runs here, so an application's driver is deleted too."""
    if application := site.ns.get(APPLICATION, name):
        site.api.delete(application)
    site.simulator.terminate(site.ns.get(POD, f"{name}-driver"))


@pytest.mark.parametrize("cure", ["delete one of the jobs", "raise the capability"])
def test_two_drivers_deadlock_a_queue(site, cure):
    site.nodes(2, 17)
    queue = site.queue(QUEUE, capability=TWO_CPU)
    VOLCANO.start(site)
    start_two_drivers(site)
    settles(lambda: site.pods("a", "b"), [STARVES] * 2)
    User(site).read("queues")
    for name in "ab":
        assert_stuck(site, f"{name}-driver", "deadlock", f'queue "{QUEUE}"', cure)
    if cure.startswith("delete"):
        delete_job(site, "b")
        assert_freed(site, "a")
    else:
        site.api.patch(queue, {"spec": {"capability": {"cpu": "4"}}})
        assert_freed(site, "a", "b")


def fill_quota(site, launcher):
    """Volcano runs without its resourcequota plugin, which would hold the second driver back."""
    EMPTY.set_up(site)
    site.quota(QUOTA, TWO_CPU)
    start_two_drivers(site, launcher)
    settles(lambda: site.pods("a", "b"), [Pods(drivers=1)] * 2)


def test_a_full_quota_is_only_a_warning_while_nothing_shows_that_executors_are_wanted(site):
    fill_quota(site, launchers.spark_submit)
    user = User(site)
    assert [(job["state"], job["cause"]) for job in user.jobs().values()] == [
        ("Waiting", "quota")
    ] * 2
    user.read("jobs")
    found = [each for each in user.doctor.findings() if each["check"] == "waiting-job"]
    assert [(each["severity"], QUOTA in each["message"]) for each in found] == [
        ("warning", True)
    ] * 2
    delete_job(site, "b")
    assert_freed(site, "a")


@pytest.mark.parametrize("cure", ["delete one of the jobs", "raise"])
def test_drivers_have_filled_a_resource_quota(site, cure):
    fill_quota(site, launchers.kubeflow)
    for name in "ab":
        assert_stuck(site, name, "quota", f'ResourceQuota "{QUOTA}"', cure)
    if cure.startswith("delete"):
        delete_job(site, "b")
        assert_freed(site, "a")
    else:
        site.api.patch(site.ns.get(RESOURCE_QUOTA, QUOTA), {"spec": {"hard": {"cpu": "4"}}})
        assert_freed(site, "a", "b")


def test_an_executor_is_larger_than_every_node(site, launch):
    EMPTY.set_up(site)
    launch(JOB._replace(cores=20))
    settles(lambda: site.pods("job"), [STARVES])
    assert_stuck(site, "job", "no-node-large-enough", "20 cpu", "add a larger node")
    site.nodes(1, 32)
    assert_freed(site, "job")


@pytest.mark.parametrize("webhook", [False, True], ids=["alone", "with-webhook"])
def test_a_node_selector_is_mistyped(site, webhook):
    EMPTY.set_up(site)
    if webhook:
        site.start_spark_gang()
    launchers.spark_submit(site, JOB, nodeSelector={"kubernetes.io/hostname": "nod-0"})
    settles(lambda: site.pods("job"), [WAITS])
    assert_stuck(site, "job-driver", "node-selector", "hostname=nod-0", "correct the node selector")
    delete_job(site, "job")
    until(lambda: not site.ns.get(POD, "job-driver"))
    again = JOB._replace(name="again")
    launchers.spark_submit(site, again, nodeSelector={"kubernetes.io/hostname": "node-0"})
    assert_freed(site, "again")


def test_every_node_is_tainted(site, launch):
    node, _ = site.nodes(2, 17, taints=[TAINT])
    VOLCANO.start(site)
    site.queue(QUEUE)
    launch(JOB)
    settles(lambda: site.pods("job"), [WAITS])
    assert_stuck(site, "job", "taints", "dedicated=database:NoSchedule", "remove the taint")
    site.api.patch(site.api.get(NODE, node), {"spec": {"taints": None}})
    assert_freed(site, "job")


@pytest.mark.parametrize("command", ["jobs", "queues", "doctor"])
def test_a_user_with_no_rights_is_not_told_that_all_is_well(site, command):
    result = User.tenant(site).run(command)
    assert result.returncode == 2
    assert "may not list" in result.stderr
    assert "No problems" not in result.stdout


def test_a_healthy_cluster_gives_no_finding(site):
    EMPTY.set_up(site)
    site.start_spark_gang()
    launchers.kubeflow(site, JOB._replace(name="a"))
    launchers.spark_submit(site, JOB._replace(name="b"))
    assert_freed(site, "a", "b")
    assert User(site).doctor.findings("-A") == []


def assert_wait_their_turn(site, *names):
    user = User(site)
    jobs = user.jobs()
    user.read("jobs")
    user.read("jobs", names[-1])
    found = [(jobs[name]["state"], jobs[name]["cause"], jobs[name].get("place")) for name in names]
    assert found == [("Waiting", "queue-full", place) for place, _ in enumerate(names, 1)]
    print(user.doctor.run().stdout)
    assert "error" not in [finding["severity"] for finding in user.doctor.findings()]


def assert_tenant_is_told(site, name, holder):
    """It may read neither the queue nor the job of the other namespace that holds it."""
    tenant = User.tenant(site, "pods", "podgroups", "sparkapplications", "events")
    until(lambda: tenant.run("jobs").returncode == 0)
    job = tenant.jobs()[name]
    story = tenant.read("jobs", name) + tenant.read("jobs") + tenant.read("queues")
    print(tenant.doctor.run().stdout, site.messages("Waiting"))
    assert (job["state"], job["cause"]) == ("Waiting", "reported"), job
    assert f'queue "{QUEUE}" has 0 of its 2 cpu free' in job["reason"]
    (message,) = site.messages("Waiting")
    assert job["reason"] in message
    assert holder not in message + story


def test_what_shows_only_after_a_minute(site):
    """Each case has a namespace of its own, and all share the wait."""
    EMPTY._replace(queue_limits=TWO_CPU).set_up(site)
    site.start_spark_gang()
    unsubmitted, unscheduled, oversized, tenant = (site.neighbour() for _ in range(4))
    unsubmitted.ns.create(JOB._replace(queue="default").application())
    launchers.spark_submit(unscheduled, JOB._replace(scheduler=YUNIKORN, queue="default"))
    launchers.spark_submit(oversized, JOB._replace(scheduler=YUNIKORN, driver_cores=3))
    launchers.kubeflow(site, JOB._replace(name="holder"))
    until(lambda: site.pods("holder") == [RUNS])
    for where, name in ((site, "second"), (site, "last"), (tenant, "job")):
        launchers.kubeflow(where, JOB._replace(name=name))
        time.sleep(1)  # Creation times, which order the line, are in whole seconds.
    assert User(unsubmitted).jobs()["job"]["state"] == "Submitting"
    assert User(unscheduled).jobs()["job-driver"]["state"] == "Waiting"

    time.sleep(OVERDUE_SECONDS)
    User(site).read("jobs", "-A")
    User(site).read("queues", "-A")
    assert_stuck(unsubmitted, "job", "not-submitted", "has not submitted", "the operator runs")
    assert_stuck(unscheduled, "job-driver", "no-scheduler", '"yunikorn"', '"yunikorn" runs')
    assert_wait_their_turn(site, "second", "last")
    assert_tenant_is_told(tenant, "job", "holder")

    for ended, following in (("holder", "second"), ("second", "last")):
        site.simulator.finish(ended)
        until(lambda name=following: site.pods(name) == [RUNS])
    site.simulator.finish("last")
    assert_freed(tenant, "job")
    unsubmitted.start_operator()
    assert_freed(unsubmitted, "job")
    YUNIKORN.create_queue(site, QUEUE, TWO_CPU)
    YUNIKORN.start(site)
    assert_freed(unscheduled, "job")

    # Now that YuniKorn runs, the other driver still waits: it is larger than its queue.
    settles(lambda: oversized.pods("job"), [WAITS])
    user = User(oversized)
    user.read("jobs", "job-driver")
    job, finding = user.jobs()["job-driver"], user.doctor.one_of("waiting-job")
    assert job["state"] == "Stuck"
    assert f"root.{QUEUE}" in job["reason"] + job["fix"]
    assert (finding["message"], finding["fix"]) == (job["reason"], job["fix"])
    YUNIKORN.create_queue(site, QUEUE, {"cpu": "4"})
    assert_freed(oversized, "job")
