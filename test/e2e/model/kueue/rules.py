"""What must hold at every moment of a job's history, and what must hold at rest."""

import collections

from harness import kueue

DRIVER_NOTE = "spark-gang/gated-driver"


def uid_of(obj):
    return obj["metadata"]["uid"]


def name_of(obj):
    return obj["metadata"]["name"]


def is_driver(pod):
    return pod["metadata"]["labels"]["spark-role"] == "driver"


def has_finished(pod):
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def is_terminating(pod):
    return "deletionTimestamp" in pod["metadata"]


def is_live(pod):
    return not has_finished(pod) and not is_terminating(pod)


def takes_room(pod):
    return not kueue.is_gated(pod) and not has_finished(pod)


def driver_of(obj):
    """The UID of the driver that a pod or a Workload belongs to. None in client mode."""
    if obj["kind"] == "Workload":
        return obj["metadata"].get("annotations", {}).get(DRIVER_NOTE)
    owners = [each for each in obj["metadata"].get("ownerReferences", []) if each["kind"] == "Pod"]
    return uid_of(obj) if is_driver(obj) else next((each["uid"] for each in owners), None)


def _room(workload, role):
    """The pods and the cpu that it counts for a role."""
    count = kueue.counted(workload).get(role, 0) if workload else 0
    return count, count and count * _cpu(kueue.pod_sets(workload)[role]["template"])


def _cpu(pod):
    return kueue.requests_of(pod["spec"])["cpu"]


def _fit(pods, workload, role):
    count, cpu = _room(workload, role)
    return len(pods) <= count and sum(map(_cpu, pods)) <= cpu


class Run:
    """One driver's pods and Workloads at one moment."""

    def __init__(self, driver_uid, objects):
        self.driver_uid = driver_uid
        self.pods = [each for each in objects if each["kind"] == "Pod"]
        self.workloads = [each for each in objects if each["kind"] == "Workload"]
        self.own = {kueue.owner_of(each): each for each in self.workloads}
        self.workload = self.own.pop(None, None)

    @property
    def has_lost_driver(self):
        return self.driver_uid and not any(is_driver(pod) and is_live(pod) for pod in self.pods)

    def uncounted(self):
        """It goes by what Kueue counts, and not by what a pod's annotation says."""
        let_go = [pod for pod in self.pods if takes_room(pod)]
        rest = [pod for pod in let_go if not _fit([pod], self.own.get(uid_of(pod)), "executor")]
        for role in ("driver", "executor"):
            pods = [pod for pod in rest if pod["metadata"]["labels"]["spark-role"] == role]
            if not _fit(pods, self.workload, role):
                count, cpu = _room(self.workload, role)
                yield f"{list(map(name_of, pods))} are let go in {count} places with cpu {cpu}"

    def may_delete(self, pod):
        if self.has_lost_driver:
            return not is_driver(pod)
        has_own = (kueue.place_of(pod) or "").startswith("own")
        workload = self.own.get(uid_of(pod)) if has_own else self.workload
        return not kueue.is_gated(pod) and workload and kueue.holds(workload, "Evicted")

    def left_over(self):
        """At rest, Kueue has admitted whatever waited."""
        pods = {uid_of(pod): pod for pod in self.pods if not has_finished(pod)}
        for pod in filter(kueue.is_gated, pods.values()):
            yield f"{name_of(pod)} is still gated"
        for workload in self.workloads:
            if kueue.counted(workload) and kueue.holds(workload, "Evicted"):
                yield f"the eviction of {name_of(workload)} is not carried out"
        for uid, own in self.own.items():
            if uid not in pods or kueue.place_of(pods[uid]) == "job":
                yield f"{name_of(own)} counts an executor that is gone, or that the job counts"
        if self.workload and not pods and (kueue.counted(self.workload) or not self.pods):
            yield f"{name_of(self.workload)} has outlived its job"
        if len(self.workloads) > len(self.own) + 1:
            yield "a job or an executor has two Workloads"


def runs_of(objects):
    by_driver = collections.defaultdict(list)
    for obj in objects:
        by_driver[driver_of(obj)].append(obj)
    return [Run(*each) for each in by_driver.items()]


def replay(versions, deleted_by_job, counts):
    """Yields what is wrong at each moment. One etcd orders the pods' and Workloads' versions."""
    stored, doomed, gone = {}, set(), set(deleted_by_job)
    for version in versions:
        obj, uid = version.obj, uid_of(version.obj)
        moment = f"at v{obj['metadata']['resourceVersion']}"
        if obj["kind"] == "Pod":
            if uid not in stored and not kueue.is_gated(obj):
                yield f"{moment}, {name_of(obj)} is stored without our gate"
            if uid in stored and kueue.place_of(stored[uid]) != kueue.place_of(obj):
                counts["moves" if kueue.place_of(stored[uid]) else "executors let go"] += 1
            if (version.deleted or is_terminating(obj)) and uid not in gone:
                gone.add(uid)
                counts["pods deleted"] += 1
                # A deletion may arrive late, but not after the pod has moved to another Workload.
                if (uid, kueue.place_of(obj)) not in doomed:
                    yield f"{moment}, {name_of(obj)} is deleted without cause"
        stored[uid] = obj
        if version.deleted:
            del stored[uid]
        counts["moments"] += 1
        for run in runs_of(stored.values()):
            yield from (f"{moment}, {problem}" for problem in run.uncounted())
            doomed |= {(uid_of(p), kueue.place_of(p)) for p in run.pods if run.may_delete(p)}
