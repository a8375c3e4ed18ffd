"""What one job costs the API server, from its application to its group's deletion."""

import collections
import contextlib
import datetime
import statistics
import time

import servers
from harness import build, jobs
from harness.api import GROUP, POD
from harness.namespace import Namespace
from harness.process import eventually
from measure import finished_at, is_for_a_job, row, table, wait_for_reconciler
from workload import each

JOBS = 40
OTHER_PODS = 1500
EXECUTORS = 4
JOBS_PER_SECOND = 2


def by_operator(ns, number):
    app = ns.create(build.application(f"job-{number}", executor={"instances": EXECUTORS}))
    resources = {"cpu": "5", "memory": "5120m"}
    ns.create(jobs.operator_group(app, queue="myqueue", minResources=resources))
    return jobs.start(ns, build.Run(app))


def by_spark_submit(ns, _number):
    return jobs.submit(ns, {"spark.executor.instances": str(EXECUTORS)})


def group_of(ns, run):
    return ns.get(GROUP, run.pod["metadata"]["annotations"][build.GROUP_NAME])


def run_on_node(ns, pod):
    ns.api.bind(pod, "big")
    ns.api.set_status(pod, phase="Running")


def live(ns, launch, number):
    """Does what the operator, Spark, Volcano and the kubelet would. Returns when it ended."""
    run = launch(ns, number)
    group = eventually(lambda: (found := group_of(ns, run))["spec"].get("minResources") and found)
    ns.api.patch(group, {"status": {"phase": "Inqueue"}})
    run_on_node(ns, run.pod)
    if run.app:
        jobs.set_state(ns, run.app, "RUNNING")
    executors = [ns.create(run.executor(run.pod)) for _ in range(EXECUTORS)]
    for executor in executors:
        run_on_node(ns, executor)
    ns.api.patch(group, {"status": {"phase": "Running", "running": EXECUTORS + 1}})
    for executor in executors:
        ns.api.delete(executor)
    ended = datetime.datetime.now(datetime.timezone.utc).replace(tzinfo=None)
    ns.api.set_status(run.pod, phase="Succeeded")
    if run.app:
        jobs.set_state(ns, run.app, "COMPLETED")
    return group["metadata"]["name"], ended


def measure(cluster, chart, launch, replicas):
    ns = Namespace(cluster)
    each(lambda number: ns.create(build.pod(f"other-{number}")), range(OTHER_PODS))
    with contextlib.ExitStack() as stack:
        ours = [stack.enter_context(servers.spark_gang(chart)) for _ in range(replicas)]
        ours[0].webhook.register()
        stack.callback(chart.unregister)
        mark, ends = cluster.audit_mark(), {}
        for number in range(JOBS):
            started = time.monotonic()
            name, ended = live(ns, launch, number)
            ends[name] = ended
            time.sleep(max(0, started + 1 / JOBS_PER_SECOND - time.monotonic()))
        eventually(lambda: not ns.groups())
        wait_for_reconciler(ours[0])
        calls = [call for call in ours[0].webhook.calls(mark) if is_for_a_job(call)]
    ns.api.delete_all(POD, ns.name)
    released = {}
    for call in calls:
        name = call["objectRef"].get("name")
        if call["verb"] == "patch" and name in ends and finished_at(call) > ends[name]:
            released.setdefault(name, (finished_at(call) - ends[name]).total_seconds())
    assert len(released) == JOBS, "some group was deleted with its reservation"
    kinds = collections.Counter(f"{c['verb']} {c['objectRef']['resource']}" for c in calls)
    row(
        launch.__name__.removeprefix("by_").replace("_", "-"),
        replicas,
        f"{len(calls) / JOBS:.1f}",
        f"{sum(call['verb'] == 'list' for call in calls) / JOBS:.2f}",
        f"{statistics.median(released.values()):.2f} s, {max(released.values()):.2f} s",
        ", ".join(f"{count / JOBS:.2g} {kind}" for kind, count in kinds.most_common()),
    )


def life(cluster, chart):
    table("Launcher", "Replicas", "Calls", "Lists", "Room released: median, worst", "Of which")
    for launch in (by_operator, by_spark_submit):
        for replicas in (1, 2):
            measure(cluster, chart, launch, replicas)
