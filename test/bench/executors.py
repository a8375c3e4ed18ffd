"""What it costs to admit an executor."""

import statistics

import servers
from harness.submitter import Submitter
from measure import CONNECTIONS, ROUNDS, is_for_a_job, micros, row, table
from workload import Job, large, small, write_reviews


def compare(label, targets, measure):
    """Rounds take turns, so that a busy moment on the machine does not fall on one server."""
    rounds = [[measure(target) for target in targets] for _ in range(ROUNDS)]
    ours, floor, *theirs = (statistics.median(column) for column in zip(*rounds, strict=True))
    against = [micros(theirs[0]), f"1/{theirs[0] / ours:.1f}"] if theirs else ["", ""]
    row(label, micros(ours), micros(floor), f"{ours / floor:.2f}", *against)


def executor_bodies(cluster):
    api, reviews = Submitter(cluster), {}
    for recording in ("operator", "featurestep", "yunikorn"):
        job = Job(api, f"bench-{recording}", recording).store_application().store_driver()
        reviews[recording] = job.review("executor")
    reviews |= {"small": small(reviews["operator"]), "large": large(reviews["operator"])}
    return {
        name: write_reviews(cluster.directory / f"{name}.jsonl", [review])
        for name, review in reviews.items()
    }


def executors(cluster, chart):
    bodies = executor_bodies(cluster)
    with (
        servers.spark_gang(chart) as ours,
        servers.floor(cluster) as floor,
        servers.operator(cluster) as operator,
    ):
        targets = [ours, floor] + ([operator] if operator else [])

        def steady(target, body):
            return target.load(body, CONNECTIONS, 2400 if target is operator else 24000)

        for target in targets:
            steady(target, bodies["operator"])
        mark = cluster.audit_mark()
        table("Measure", "spark-gang", "Floor", "Times the floor", "Operator", "Share of it")
        for name, body in bodies.items():
            label = f"CPU per executor, {name} ({body.stat().st_size / 1000:.1f} kB)"
            compare(label, targets, lambda target, body=body: steady(target, body)["cpu"])
        body = bodies["operator"]
        compare(f"p99 at {CONNECTIONS} connections", targets, lambda t: steady(t, body)["p99"])
        label = "CPU per connection, cold burst of 200"
        compare(label, targets, lambda target: target.load(body, 200, 200)["cpu"])
        calls = [call for call in ours.webhook.calls(mark) if is_for_a_job(call)]
        # With no scheduler here the drivers wait, and are told so.
        calls = [call for call in calls if call["objectRef"]["resource"] != "events"]
        print(f"\nAPI calls for all of those executors: {len(calls)}")
