"""What Spark, its launchers, the kubelet and Kueue do to one job. life.py chooses the order."""

from harness import build, jobs, kueue
from harness.api import POD, path_of

from ..client import store_pod, unless_overtaken
from ..history import History, version_of
from .rules import is_driver, is_live, is_terminating, name_of, takes_room, uid_of

# No kubelet tends a job that is left, and a pod long past its grace period is no longer counted.
LONG_GRACE = {"terminationGracePeriodSeconds": 86400}

EVICTIONS = {"Preempted": 8, "NodeFailures": 1, "ClusterQueueStopped": 1}


class Job:
    """spark-submit in cluster mode, with hints. The others say how they differ."""

    has_driver = True
    has_fixed_id = False

    def __init__(self, world, ns, name, random):
        self.world, self.api, self.admin = world, world.submitter, world.admin
        self.ns, self.name, self.random = ns, name, random
        self.history, self.run_ids, self.deleted = History(), [], set()
        self.executors = random.randint(1, 4)
        self.app = self.run = self.driver = None
        self.starts = self.refusals = 0
        self.went_wrong = False
        self.preemptors = []

    def manifest(self):
        """Its application, if it has one."""

    def create(self):
        if manifest := self.manifest():
            manifest = build.merge(manifest, {"metadata": {"labels": kueue.ASKS}})
            self.app = self.api.create(self.ns.place(manifest))

    def annotations(self):
        return {} if self.app else jobs.hints(self.executors)

    def submit(self):
        if not (self.has_fixed_id and self.run_ids):
            self.run_ids.append(f"spark-{self.random.getrandbits(128):032x}")
        labels = {build.APP_ID: self.run_ids[-1]}
        if not self.has_driver or self.random.random() < 0.5:
            labels |= kueue.ASKS
        self.run = build.Run(self.app, None, labels, self.annotations())
        if self.has_driver:
            self.driver = store_pod(self, self.run.driver(labels=kueue.ASKS, **LONG_GRACE))
        else:
            self.add_executor()

    def _seen(self, versions):
        """As the watch last showed them, which may be a moment ago."""
        changes = (each for run in self.run_ids for each in versions.of(self.ns.name, run))
        latest = {uid_of(each.obj): each for each in changes}
        return [each.obj for each in latest.values() if not each.deleted]

    def pods(self):
        return self._seen(self.world.pods)

    def workloads(self):
        return self._seen(self.world.workloads)

    def first_pod_runs(self):
        """Only a driver that runs can create executors. It may do so while it terminates."""
        return any(
            pod["status"]["phase"] == "Running"
            for pod in self.pods()
            if not self.has_driver or uid_of(pod) == uid_of(self.driver)
        )

    def add_executor(self):
        details = {}
        if self.run.executors and self.random.random() < 0.12:
            details = {"cpu": "2", "labels": {"spark-exec-resourceprofile-id": "1"}}
        if not self.has_driver or self._is_running(self.driver):
            store_pod(self, self.run.executor(self.driver, **details, **LONG_GRACE))

    def _is_running(self, pod):
        now = self.admin.reread(pod)
        return now and uid_of(now) == uid_of(pod) and now["status"]["phase"] == "Running"

    def add_executors(self):
        for _ in range(self.random.randint(2, 6)):
            self.add_executor()

    def lose_executor(self):
        if executors := [pod for pod in self.pods() if not is_driver(pod) and is_live(pod)]:
            self.random.choice([self._delete, self._delete, self._end])(
                self.random.choice(executors)
            )

    def _end(self, pod):
        if self._is_running(pod):
            phase = self.random.choice(["Succeeded", "Failed"])
            unless_overtaken(self.admin.set_status, pod, phase=phase)

    def _delete(self, pod):
        """Conditional, so that `deleted` has no pod that spark-gang deleted first."""
        while (now := self.admin.reread(pod)) and not is_terminating(now):
            options = {"preconditions": {"resourceVersion": str(version_of(now))}}
            if unless_overtaken(self.api.request, "DELETE", path_of(now), options):
                self.deleted.add(uid_of(now))
                self.history.add(f"deleted {name_of(now)}")

    def _stored_pods(self):
        selector = f"{build.APP_ID} in ({','.join(self.run_ids)})"
        return self.admin.list(POD, self.ns.name, labelSelector=selector)

    def end(self):
        """The driver ends or is deleted. Spark or the garbage collector takes the executors."""
        if self.driver:
            self.random.choice([self._end, self._end, self._delete])(self.driver)

    def delete_executors(self):
        for pod in self._stored_pods():
            if not is_driver(pod):
                self._delete(pod)

    def make_way(self):
        """An operator's next driver has the same name, so the last one must be gone."""
        if self.driver:
            self._delete(self.driver)
            unless_overtaken(self.admin.delete, self.driver)
        self.delete_executors()

    def run_kubelet(self, chance=0.7):
        """Starts pods that were let go, and removes those that terminate."""
        for pod in self.pods():
            if self.random.random() >= chance:
                continue
            same = {"uid": uid_of(pod)}
            if is_terminating(pod):
                options = {"preconditions": same, "gracePeriodSeconds": 0}
                unless_overtaken(self.admin.request, "DELETE", path_of(pod), options)
            elif takes_room(pod) and pod["status"]["phase"] == "Pending":
                binding = {"metadata": {"name": name_of(pod), **same}, "target": {"name": "big"}}
                if unless_overtaken(self.admin.request, "POST", path_of(pod) + "/binding", binding):
                    unless_overtaken(self.admin.set_status, pod, phase="Running")

    def _some_of(self, pod_set):
        return self.random.randint(pod_set.get("minCount", pod_set["count"]), pod_set["count"])

    def run_kueue(self, chance=0.6):
        """Admits some of the Workloads that wait, with any number of executors that they allow."""
        if self.preemptors and self.random.random() < chance:
            self.admin.delete(self.preemptors.pop())
        for workload in self.workloads():
            if not kueue.is_in_line(workload):
                continue
            if self.random.random() < chance:
                sets = kueue.pod_sets(workload).items()
                counts = {name: self._some_of(each) for name, each in sets}
                unless_overtaken(kueue.admit, self.admin, workload, counts=counts)
            elif "QuotaReserved" not in kueue.conditions(workload):
                unless_overtaken(kueue.refuse, self.admin, workload)

    def evict(self):
        """Kueue does not always say what the preemptor lacks."""
        admitted = filter(kueue.counted, self.workloads())
        victims = [each for each in admitted if not kueue.holds(each, "Evicted")]
        (reason,) = self.random.choices(list(EVICTIONS), list(EVICTIONS.values()))
        lacks, minutes = self.random.choice([0, 1, 2, 100]), self.random.choice([0, 1, 1])
        if not victims:
            return
        by = None
        if lacks and reason == "Preempted":
            by = kueue.preemptor(self.ns, lacks, f"preemptor-{self.random.getrandbits(64):x}")
            self.preemptors.append(by)
        unless_overtaken(kueue.evict, self.admin, self.random.choice(victims), reason, by, minutes)


class FixedId(Job):
    has_fixed_id = True


class Client(Job):
    """Client mode, with the driver outside the cluster."""

    has_driver = False
    has_fixed_id = True


class Kubeflow(Job):
    def manifest(self):
        executor = {"instances": self.executors}
        return build.application(self.name, None, batchScheduler=None, executor=executor)


class Apache(Job):
    def manifest(self):
        conf = {"spark.executor.instances": str(self.executors)}
        return build.apache_application(self.name, conf)


# Client mode comes twice, since no driver shows there whether the job still has its quota.
LAUNCHERS = [Job, Client, Kubeflow, FixedId, Client, Apache]
