"""Jobs under Kueue. The harness's stand-in admits their Workloads."""

import statistics
import types

import servers
from harness import build, kueue
from harness.api import POD, WORKLOAD
from harness.chart import Chart
from harness.process import eventually
from harness.submitter import Submitter
from measure import (
    CONNECTIONS,
    ROUNDS,
    finished_at,
    is_for_a_job,
    micros,
    row,
    table,
    wait_for_reconciler,
)
from workload import Job, each, write_reviews


class GatedJob(Job):
    """The recorded job, asking for Kueue and for no batch scheduler."""

    def __init__(self, api, name, executors):
        super().__init__(api, name)
        spec = {"batchScheduler": None, "batchSchedulerOptions": None}
        spec["executor"] = {"instances": executors}
        self.model = build.merge(self.model, {"metadata": {"labels": kueue.ASKS}, "spec": spec})

    def review(self, role, number=1):
        review = super().review(role, number)
        del review["request"]["object"]["metadata"]["annotations"][build.GROUP_NAME]
        return review

    def start(self, admin):
        """Takes its driver through the gate of the spark-gang that is registered."""
        driver = self.api.create(self.store_application().pod("driver"))
        self.driver = driver["metadata"]
        label = f"{kueue.GATED_JOB}={self.run}"
        (workload,) = eventually(lambda: admin.list(WORKLOAD, "default", labelSelector=label))
        self.workload = kueue.admit(admin, workload)
        self.let_go = eventually(lambda: not kueue.is_gated(now := admin.reread(driver)) and now)
        return self

    def copy(self, admin, name, executors):
        """Stores another job as this one is once it runs, with no webhook."""
        job = GatedJob(self.api, name, executors).store_application()
        notes = self.let_go["metadata"]["annotations"]
        label = {kueue.GATED_JOB: job.run}
        marks = {"metadata": {"labels": label, "annotations": notes}}
        job.driver = self.api.create(build.merge(job.pod("driver"), marks))["metadata"]
        job.store_status()
        of_driver = {"spark-gang/gated-driver": job.driver["uid"]}
        labels = self.workload["metadata"]["labels"] | label
        notes = self.workload["metadata"]["annotations"] | of_driver
        workload = build.resource(WORKLOAD, name, labels, notes, spec=self.workload["spec"])
        workload["metadata"]["namespace"] = "default"
        kueue.admit(admin, admin.create(workload))
        marks["metadata"]["annotations"] = of_driver | {"kueue.x-k8s.io/workload": name}
        for number in range(1, executors + 1):
            self.api.create(build.merge(job.pod("executor", number), marks))


def install(cluster):
    cluster.install_crds("kueue")
    kueue.create_queues(types.SimpleNamespace(api=cluster.api, name="default", place=in_default))
    return Chart(cluster, {"kueue": {"enabled": True}})


def in_default(obj):
    return build.merge(obj, {"metadata": {"namespace": "default"}})


def time_letting_go(cluster, ours, job, count):
    """From the API server's answer to Spark until its answer to our patch, by its audit log."""
    mark = cluster.audit_mark()
    for number in range(1, count + 1):
        pod = job.api.create(job.pod("executor", number))
        eventually(lambda pod=pod: not kueue.is_gated(cluster.api.reread(pod)))
    wait_for_reconciler(ours)
    ends = {"create": {}, "patch": {}}
    for call in cluster.audit(mark):
        if call["verb"] in ends and call["objectRef"]["resource"] == POD.plural:
            ends[call["verb"]][call["objectRef"]["name"]] = finished_at(call)
    waits = sorted(
        (ends["patch"][name] - at).total_seconds() for name, at in ends["create"].items()
    )
    calls = [call for call in ours.webhook.calls(mark) if is_for_a_job(call)]
    print(f"\nAn executor is let go after {statistics.median(waits) * 1000:.1f} ms at the median,")
    print(f"and {waits[-1] * 1000:.1f} ms at worst, for {len(calls) / count:.2f} API calls.")


def gated(cluster, _chart, count=300):
    chart, api = install(cluster), Submitter(cluster)
    on_volcano = Job(api, "on-volcano").store_application().store_driver()
    with servers.spark_gang(chart, "--kueue") as ours:
        ours.webhook.register()
        job = GatedJob(api, "gated", count).start(cluster.api)
        bodies = [
            write_reviews(cluster.directory / f"{one.name}.jsonl", [one.review("executor")])
            for one in (job, on_volcano)
        ]
        rounds = [[ours.load(b, CONNECTIONS, 24000)["cpu"] for b in bodies] for _ in range(ROUNDS)]
        under_kueue, volcano = (statistics.median(column) for column in zip(*rounds, strict=True))
        table("CPU per executor under Kueue", "On Volcano", "Ratio")
        row(micros(under_kueue), micros(volcano), f"{under_kueue / volcano:.2f}")
        time_letting_go(cluster, ours, job, count)


def gated_size(cluster, _chart, count=6000, executors=5):
    chart = install(cluster)
    with servers.spark_gang(chart, "--kueue") as ours:
        ours.webhook.register()
        model = GatedJob(Submitter(cluster), "model", executors).start(cluster.api)
        chart.unregister()
    each(lambda number: model.copy(cluster.api, f"job-{number}", executors), range(count))
    mark = cluster.audit_mark()
    with servers.spark_gang(chart, "--kueue") as ours:
        wait_for_reconciler(ours)
        table("Cluster", "RSS at rest, MB", "peak", "Start-up (its CPU)", "Writes")
        row(
            f"{count:,} jobs with {count * executors:,} executors",
            f"{ours.megabytes():.1f}",
            f"{ours.megabytes('VmHWM'):.1f}",
            f"{ours.start_up:.1f} s ({ours.cpu():.2f} s)",
            len(ours.webhook.writes(mark)),
        )
