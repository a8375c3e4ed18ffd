"""The world of jobs that ask for Kueue."""

import itertools
import time

from harness import build, kueue
from harness.api import CLUSTER_QUEUE, POD, WORKLOAD

from ..client import PATIENCE
from ..history import version_of
from ..rest import QUIET
from ..versions import Versions
from ..world import World
from . import launchers, life, rules


def _run_id(metadata):
    labels = metadata.get("labels", {})
    return labels.get(build.APP_ID) or labels.get(kueue.GATED_JOB)


class KueueWorld(World):
    LAUNCHERS = launchers.LAUNCHERS
    WATCHED = ("/pods", "/pods", "/workloads", "/workloads", "/sparkapplications", "")
    WRITTEN = ("/pods", "/workloads", "")
    FLAGS = ("--kueue", "--max-wait=1s")  # So that jobs also ask for less, and give places back.

    live = staticmethod(life.live)

    def start(self):
        self.enter_context(self.chart.policies())
        super().start()
        self.pods = self.enter_context(Versions(self.admin, POD, _run_id))
        self.workloads = self.enter_context(Versions(self.admin, WORKLOAD, _run_id))

    def new_namespace(self):
        ns = super().new_namespace()
        kueue.create_queues(ns)
        ns.api.set_status(ns.api.get(CLUSTER_QUEUE, ns.name), pendingWorkloads=1)
        return ns

    def versions_of(self, job):
        watches = itertools.product((self.pods, self.workloads), job.run_ids)
        versions = [each for watch, run in watches for each in watch.of(job.ns.name, run)]
        return sorted(versions, key=lambda each: version_of(each.obj))

    @staticmethod
    def describe(obj):
        metadata = obj["metadata"]
        if obj["kind"] == "Pod":
            state = ["gated" if kueue.is_gated(obj) else "let go", obj["status"]["phase"]]
            state += ["terminating"] * rules.is_terminating(obj) + [kueue.place_of(obj)]
        else:
            state = [each for each in kueue.conditions(obj) if kueue.holds(obj, each)]
            state += [kueue.counted(obj), rules.eviction_of(obj)]
        shown = ("members", "admitted-executors", "admission")
        notes = {
            k: v for k in shown if (v := metadata.get("annotations", {}).get(f"spark-gang/{k}"))
        }
        identity = f"{metadata['name']} v{version_of(obj)} uid={metadata['uid'][:4]}"
        return f"{obj['kind']} {identity} {state} {notes or ''}"

    def _let_all_run(self, jobs):
        """For a quiet spell, Kueue admits everything and the kubelet keeps up."""
        deadline = time.monotonic() + QUIET
        while time.monotonic() < deadline:
            for job in jobs:
                job.run_kueue(chance=1)
                job.run_kubelet(chance=1)
            time.sleep(0.1)

    def _catch_up(self, ns):
        """A history that lacks one kind's last versions would show moments that never were."""
        pod = build.pod("marker")
        pods = {"name": "main", "count": 1, "template": {"spec": pod["spec"]}}
        workload = build.resource(WORKLOAD, "marker", spec={"queueName": "none", "podSets": [pods]})
        self.pods.until(ns.create(pod))
        self.workloads.until(ns.create(workload))

    def check_rest(self, jobs):
        """Waits for rest, and returns each (job or None, problem) of the round."""
        jobs, deadline = [job for job in jobs if not job.went_wrong], time.monotonic() + PATIENCE
        while True:
            writes = self.writes_during(lambda: self._let_all_run(jobs))
            problems = [(None, f"still writing: {write}") for write in set(writes)]
            problems += [
                (job, problem)
                for job in jobs
                for run in rules.runs_of(job.pods() + job.workloads())
                for problem in run.left_over()
            ]
            if not problems or time.monotonic() > deadline:
                break
        for job in jobs[:1]:
            self._catch_up(job.ns)
        for job in jobs:
            broken = list(rules.replay(self.versions_of(job), job.deleted, self.counts))
            problems += [(job, problem) for problem in broken[:1]]
        return problems
