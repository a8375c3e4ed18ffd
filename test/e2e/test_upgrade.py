"""`helm upgrade` from release 0.2.0, with its own program and chart, while jobs come and run."""

import collections
import contextlib
import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import build, expect, jobs
from harness.api import COSCHEDULING_GROUP, GROUP, SECRET, ApiError
from harness.build import GROUP_NAME, Run, application
from harness.process import eventually, free_port
from harness.relay import Relay
from harness.release import CHART, Release
from harness.submitter import Submitter
from harness.webhook import BINARY

pytestmark = pytest.mark.slow

OLD_BINARY = BINARY.parent / "0.2.0/spark-gang"
OLD_CHART = BINARY.parent / "0.2.0/charts/spark-gang"
COSCHEDULER = "scheduler-plugins-scheduler"
REFUSAL = {"phase": "Pending", "conditions": [{"type": "Unschedulable", "status": "True"}]}
TASK_GROUP = "yunikorn.apache.org/task-group-name"
OLD_NOTES = {"holding", "held-since", "reserved-mode", "reserved-executors", "executor-requests"}
OLD_NOTES |= {"prepared-after", "run", "template-queue", "submitted"}
# Enough to create, size and annotate a group, and for the old release to unpark it a few times
# before it pauses. A fight with no pause takes dozens each second.
MOST_CHANGES = 16


@pytest.fixture(autouse=True)
def old_release():
    if not OLD_BINARY.exists():
        pytest.skip(f"no {OLD_BINARY}: `make test-e2e` builds it if the clone has release 0.2.0")


class Job:
    """A run whose first pod is stored, and the pods that it should reserve in its queue."""

    def __init__(self, ns, run, reserves, queue="myqueue"):
        self.run, self.reserves, self.queue = run, reserves, queue
        self.executor = {}
        self.first = run.pod or ns.create(run.executor())
        self.group = self.first["metadata"]["annotations"][GROUP_NAME]

    def is_ready(self, ns):
        group = ns.get(GROUP, self.group)
        return expect.group_is(group, self.queue, expect.pods(self.reserves))

    def start(self, ns):
        """Does what Volcano does with a group that can run."""
        ns.api.set_status(eventually(lambda: self.is_ready(ns)), phase="Running")
        ns.api.bind(self.first, "big")
        ns.api.set_status(self.first, phase="Running")

    def add_executor(self, ns):
        executor = ns.create(self.run.executor(self.run.pod, **self.executor))
        expect.member(executor, self.group)
        return executor


def submit_every_kind(ns, prefix):
    """A job for each kind of group that 0.2.0 makes, and each note that it leaves on one."""

    def app(name, executors=2, **details):
        return application(f"{prefix}-{name}", executor={"instances": executors}, **details)

    small = ns.queue(f"{prefix}-small", capability={"cpu": "3"})
    elastic = {"spark-gang/reservation": "elastic"}
    dictated = {"resources": {"cpu": "5", "memory": "7040Mi"}}
    oddly_named = jobs.plain_run(annotations=jobs.hints(2))
    oddly_named.labels[build.APP_ID] = f"{prefix}_Job"
    dynamic = {"dynamicAllocation": {"enabled": True}}
    templated = ns.create(app("templated", queue=None))
    return [
        Job(ns, jobs.launch(ns, app("operator")), 3),
        Job(ns, jobs.launch(ns, app("elastic", 5, annotations=elastic)), 2),
        Job(ns, jobs.launch(ns, app("reduced", 9, queue=small)), 3, small),
        Job(ns, jobs.launch(ns, app("dictated", batchSchedulerOptions=dictated)), 5),
        Job(ns, jobs.start_with_feature_step(ns, templated, queue="other"), 3, "other"),
        Job(ns, jobs.start(ns, jobs.plain_run(annotations=jobs.hints(3))), 4),
        Job(ns, jobs.start(ns, oddly_named), 3),
        Job(ns, jobs.plain_run(annotations=jobs.hints(2)), 2),
        Job(ns, jobs.start(ns, jobs.plain_run()), 2),
        Job(ns, jobs.launch(ns, app("dynamic", None, **dynamic)), 2),
        Job(ns, jobs.submit(ns, {"spark.executor.instances": "3"}), 4),
    ]


def run_with_a_larger_executor(ns):
    job = Job(ns, jobs.launch(ns, application("larger")), 3)
    job.executor = {"cpu": "2", "memory": "2816Mi"}
    job.add_executor(ns)
    job.start(ns)
    return job


def hold_a_group(ns):
    """Returns a run whose driver we admitted, and the API server then found invalid."""
    run = jobs.plain_run(annotations=jobs.hints(1))
    with pytest.raises(ApiError, match="restartPolicy"):
        ns.create(run.driver(restartPolicy="Sometimes"))
    return run


def prepare_a_retry(ns):
    """Returns a run for which the operator has made the group, but not yet the driver."""
    app = ns.create(application("retried", restartPolicy={"type": "Always"}))
    jobs.set_state(ns, app, "PENDING_RERUN")
    ns.create(jobs.operator_group(app))
    return Run(app)


class Traffic:
    """A Service, and a service account that keeps running jobs through it.

    Each pod goes to another of the `endpoints`, so one job meets both releases.
    """

    def __init__(self, ns):
        self.ns, self.submitter = ns, Submitter(ns.cluster).within(ns)
        self.endpoints, self._endpoint = [], None
        self.service = Relay(lambda _: self._endpoint or self.endpoints[0])
        self._turns, self._numbers = itertools.count(), itertools.count()

    def next_endpoint(self, port=None):
        self._endpoint = port or self.endpoints[next(self._turns) % len(self.endpoints)]
        self.service.hang_up()

    def run_job(self):
        number = next(self._numbers)
        self.next_endpoint()
        if number % 2:
            run = jobs.start(self.submitter, jobs.plain_run(annotations=jobs.hints(1)))
        else:
            run = jobs.launch(self.submitter, application(f"job-{number}"))
        job = Job(self.submitter, run, 2)
        job.start(self.ns)
        self.next_endpoint()
        job.add_executor(self.submitter)
        if number % 2:  # Or each kind of driver would always meet the same release.
            next(self._turns)

    def run_a_few_jobs(self):
        for _ in range(4):
            self.run_job()

    @contextlib.contextmanager
    def flowing(self):
        """Runs jobs throughout the block, and a few more after it. A refusal is raised."""
        done = threading.Event()

        def flow():
            while not done.wait(0.1):
                self.run_job()
            self.run_a_few_jobs()

        with ThreadPoolExecutor() as background:
            flowed = background.submit(flow)
            try:
                yield
            finally:
                done.set()
            flowed.result()


def revision(ns):
    return ns.api.request("GET", GROUP.path(ns.name)).json()["metadata"]["resourceVersion"]


def history(ns, since, kind=GROUP):
    """Each group's states after a revision, until a second from now. None is its deletion."""
    query = {"watch": "true", "resourceVersion": since, "timeoutSeconds": 1}
    states = collections.defaultdict(list)
    for line in ns.api.request("GET", kind.path(ns.name), **query).text.splitlines():
        event = json.loads(line)
        group = event["object"]
        states[group["metadata"]["name"]].append(None if event["type"] == "DELETED" else group)
    return states


def standing(group):
    """What must not change under a running job."""
    if group is None:
        return {"phase": "deleted"}
    return {
        "uid": group["metadata"]["uid"],
        "queue": group["spec"].get("queue"),
        "size": (group["spec"]["minMember"], expect.reserved(group)),
        "phase": group.get("status", {}).get("phase"),
    }


def was_disturbed(states):
    standings = map(standing, states)
    running = list(itertools.dropwhile(lambda each: each["phase"] != "Running", standings))
    return any(each != running[0] for each in running)


def describe(states):
    """What differs between a group's last states, for a failure's message."""
    last = [standing(s) | (s["metadata"].get("annotations", {}) if s else {}) for s in states[-4:]]
    keys = sorted({key for each in last for key in each})
    values = {key: [str(each.get(key)) for each in last] for key in keys}
    changed = {key: each for key, each in values.items() if len(set(each)) > 1}
    return f"{len(states)} writes, {last[-1]['phase']}: {changed}"


def trust(release):
    """The CA's Secret, and the hooks' different bundles."""
    secret = release.ns.get(SECRET, f"{release.name}-ca")
    hooks = release.configuration()["webhooks"]
    bundles = {hook["clientConfig"].get("caBundle") for hook in hooks}
    return secret["metadata"]["uid"], secret["data"], bundles


def notes(objects):
    marks = [o["metadata"].get(field, {}) for o in objects for field in ("labels", "annotations")]
    return {key.removeprefix("spark-gang/") for each in marks for key in each}


class Upgrade:
    """The steps of a rolling update. The Service has the replicas that are ready."""

    def __init__(self, ns, cleanup):
        self.traffic = Traffic(ns)
        cleanup.enter_context(self.traffic.service)
        self.release = cleanup.enter_context(Release(ns, OLD_CHART))
        self._old_replica = cleanup.enter_context(contextlib.ExitStack())
        self._cleanup = cleanup

    def port(self):
        return self.release.values["ports"]["webhook"]

    def install_old_release(self, **values):
        self.release.install(service={"port": self.traffic.service.port}, **values)
        self.traffic.endpoints = [self.port()]
        self._old_replica.enter_context(self.release.replica(OLD_BINARY))

    def upgrade_chart(self):
        """The replicas share one address here, so the new one gets other ports."""
        self.release.chart = CHART
        self.release.upgrade(ports={"webhook": free_port(), "health": free_port()})

    def start_new_replica(self):
        self._cleanup.enter_context(self.release.replica())
        self.traffic.endpoints = [*self.traffic.endpoints, self.port()]

    def stop_old_replica(self):
        self.traffic.endpoints = [self.port()]
        self.traffic.next_endpoint()
        with self.traffic.flowing():
            self._old_replica.close()


@pytest.fixture
def upgrade(ns):
    with contextlib.ExitStack() as cleanup:
        yield Upgrade(ns, cleanup)


def test_every_hook_trusts_us_from_the_moment_of_the_upgrade(ns):
    with Release(ns, OLD_CHART) as release:
        release.install()
        with release.replica(OLD_BINARY):
            trusted = trust(release)
        release.chart = CHART
        for _ in range(2):
            release.upgrade()
            assert trust(release) == trusted
        release.helm("rollback", release.name)
        assert trust(release) == trusted


def test_a_rolling_upgrade_refuses_no_pod_and_disturbs_no_running_job(ns, upgrade):
    traffic, beginning = upgrade.traffic, revision(ns)
    upgrade.install_old_release()
    running, waiting = submit_every_kind(ns, "running"), submit_every_kind(ns, "waiting")
    for job in running:
        job.start(ns)
        ns.api.bind(job.add_executor(ns), "big")
    running.append(run_with_a_larger_executor(ns))
    on_yunikorn = jobs.launch(ns, application("yunikorn", batchScheduler="yunikorn"))
    coscheduled = jobs.launch(ns, application("co", None, batchScheduler=COSCHEDULER))
    ns.api.bind(coscheduled.pod, "big")
    held, retried = hold_a_group(ns), prepare_a_retry(ns)
    assert not OLD_NOTES - notes([*ns.groups().values(), *(job.first for job in running)])
    trusted = trust(upgrade.release)

    with traffic.flowing():
        upgrade.upgrade_chart()
    read_by_old = Job(ns, jobs.submit(ns, {"spark.executor.instances": "2"}), 3)

    with traffic.flowing():
        upgrade.start_new_replica()
    traffic.next_endpoint(upgrade.port())
    read_by_new = Job(ns, jobs.submit(ns, {"spark.executor.instances": "3"}), 4)
    traffic.run_a_few_jobs()
    upgrade.stop_old_replica()

    waiting += [read_by_old, read_by_new]
    waiting += [Job(ns, jobs.start(ns, held), 2), Job(ns, jobs.start(ns, retried), 2)]
    for job in waiting:
        job.start(ns)
    for job in running + waiting:
        job.add_executor(traffic.submitter)
    executor = traffic.submitter.create(on_yunikorn.executor(on_yunikorn.pod))
    assert executor["metadata"]["annotations"][TASK_GROUP] == "spark-executor"
    executor = traffic.submitter.create(coscheduled.executor(coscheduled.pod))
    assert executor["metadata"]["labels"]["scheduling.x-k8s.io/pod-group"] == "co-pg"

    assert trust(upgrade.release) == trusted
    groups = history(ns, beginning) | history(ns, beginning, COSCHEDULING_GROUP)
    faults = {
        name: describe(states)
        for name, states in groups.items()
        if was_disturbed(states) or len(states) > MOST_CHANGES
    }
    assert not faults


@pytest.mark.parametrize("autoscaling", [False, True], ids=["refused", "parked"])
def test_jobs_that_wait_for_a_full_queue_start_whole_and_in_order(ns, upgrade, autoscaling):
    """0.2.0 leaves them to Volcano's refusal, or parks them if nodes are added on demand."""
    queue = ns.queue("team", capability={"cpu": "4"})
    upgrade.install_old_release(autoscaling=autoscaling, maxWait="1h")

    def submit(name):
        return Job(
            ns, jobs.launch(ns, application(name, queue, executor={"instances": 3})), 4, queue
        )

    def note(job, key):
        return ns.get(GROUP, job.group)["metadata"].get("annotations", {}).get(f"spark-gang/{key}")

    def is_parked(job):
        group = ns.get(GROUP, job.group)
        return group["spec"]["minMember"] == 1000000 and not expect.reserved(group)

    running = submit("a")
    running.start(ns)
    line = [submit("b"), submit("c")]
    if autoscaling:
        assert [note(job, "gives-way") for job in line] == ["in-line"] * 2
    else:
        for job in line:
            ns.api.set_status(ns.get(GROUP, job.group), **REFUSAL)
        eventually(lambda: note(line[0], "first-since"))

    beginning = revision(ns)
    upgrade.upgrade_chart()
    upgrade.start_new_replica()
    upgrade.traffic.run_a_few_jobs()
    upgrade.stop_old_replica()
    eventually(lambda: all(map(is_parked, line)))
    groups = history(ns, beginning)
    assert not {name: describe(each) for name, each in groups.items() if len(each) > MOST_CHANGES}
    assert running.is_ready(ns)

    while line:
        jobs.finish(ns, running.run)
        running = line.pop(0)
        running.start(ns)
        assert not note(running, "gives-way") and not note(running, "first-since")
        assert all(map(is_parked, line))
