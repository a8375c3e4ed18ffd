"""`auto` with many queues and a long line, and what it costs to read spark-submit's settings."""

import datetime
import random
import time

import servers
from harness import build, jobs
from harness.namespace import Namespace, create_queue
from harness.webhook import review_of
from measure import micros, row, table, timed, wait_for_reconciler
from workload import each, write_reviews

QUEUES, WAITING, NAMESPACES = 1000, 5000, 50
WATCHED_SECONDS = 20


def store_job(ns, queue, number, executors, is_running):
    """With the notes that spark-gang would have made."""
    app = ns.create(build.application(f"job-{number}", queue, executor={"instances": executors}))
    size = {"cpu": str(executors + 1), "memory": f"{1408 * (executors + 1)}Mi"}
    notes = {
        "spark-gang/reserved-mode": "auto",
        "spark-gang/reserved-executors": str(executors),
        "spark-gang/minimum": '{"cpu":"2","memory":"2816Mi"}',
    }
    now = datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    refusal = {"type": "Unschedulable", "status": "True", "lastTransitionTime": now}
    status = {"phase": "Running", "running": executors + 1}
    status = status if is_running else {"phase": "Pending", "conditions": [refusal]}
    group = jobs.operator_group(app, queue=queue, minResources=size)
    group = ns.create(build.merge(group, {"metadata": {"annotations": notes}, "status": status}))
    marks = {build.GROUP_NAME: group["metadata"]["name"], "volcano.sh/preemptable": "false"}
    node = "big" if is_running else None
    driver = ns.create(build.Run(app, "volcano").driver(annotations=marks, nodeName=node))
    if is_running:
        ns.api.set_status(driver, phase="Running")


def fill(cluster):
    """Ten leaves to a parent. One job fills each leaf, and the waiting ones fall where they may."""
    chance, namespaces = random.Random(1), [Namespace(cluster) for _ in range(NAMESPACES)]
    leaves = [f"leaf-{number}" for number in range(QUEUES) if number % 11]
    for number in range(QUEUES):
        spec = {"parent": f"parent-{number // 11}", "capability": {"cpu": "9"}}
        name, spec = (f"leaf-{number}", spec) if number % 11 else (spec["parent"], {})
        create_queue(cluster.api, name, deserved={"cpu": "6"} if spec else None, **spec)
    wanted = [(leaf, 8, True) for leaf in leaves]
    wanted += [(chance.choice(leaves), chance.randint(1, 8), False) for _ in range(WAITING)]
    places = [chance.choice(namespaces) for _ in wanted]
    each(lambda n: store_job(places[n], wanted[n][0], n, *wanted[n][1:]), range(len(wanted)))


def crowd(cluster, chart):
    fill(cluster)
    with servers.spark_gang(chart) as ours:
        time.sleep(WATCHED_SECONDS)  # The first in each line gets its note.
        before = ours.cpu()
        time.sleep(WATCHED_SECONDS)
        share, memory = (ours.cpu() - before) / WATCHED_SECONDS, ours.megabytes()
    table("Cluster", "Share of a core", "RSS, MB", "jobs -A", "queues")
    commands = (timed(c, "-A", "--kubeconfig", cluster.kubeconfig) for c in ("jobs", "queues"))
    row(f"{QUEUES:,} queues, {WAITING:,} waiting jobs", f"{share:.1%}", f"{memory:.1f}", *commands)


def settings(cluster, chart, count=50):
    """Each review is the first of its job's settings, so each completes a group."""
    table("spark-submit's settings", "Median latency", "CPU")
    with servers.spark_gang(chart) as ours:
        for lines in (20, 2000):
            ns = Namespace(cluster)
            conf = {f"spark.hadoop.option.{n}": f"value-{n}" for n in range(lines)}
            ours.webhook.register()
            submitted = [jobs.Submission(ns, jobs.plain_run(), conf) for _ in range(count)]
            chart.unregister()
            reviews = [review_of(one.config_maps[0]) for one in submitted]
            result = ours.load(write_reviews(cluster.directory / "maps.jsonl", reviews), 1, count)
            wait_for_reconciler(ours)
            sized = [group["metadata"]["annotations"] for group in ns.groups().values()]
            assert sum("spark-gang/submitted" in notes for notes in sized) == count
            row(f"{lines:,} lines", micros(result["p50"]), micros(result["cpu"]))
