"""What must hold at every moment of a job's history, and what must hold at rest."""

import collections

from harness import kueue

DRIVER_NOTE = "spark-gang/gated-driver"
MINIMUM = 1  # The executors that each of the model's jobs cannot do without.


def uid_of(obj):
    return obj["metadata"]["uid"]


def name_of(obj):
    return obj["metadata"]["name"]


def role_of(pod):
    return pod["metadata"]["labels"]["spark-role"]


def is_driver(pod):
    return role_of(pod) == "driver"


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
        noted = kueue.pod_sets(obj)["executor"]["template"] if kueue.is_batch(obj) else obj
        return noted.get("metadata", {}).get("annotations", {}).get(DRIVER_NOTE)
    owners = [each for each in obj["metadata"].get("ownerReferences", []) if each["kind"] == "Pod"]
    return uid_of(obj) if is_driver(obj) else next((each["uid"] for each in owners), None)


def _room(workload, role):
    """The pods and the cpu that it counts for a role."""
    count = kueue.counted(workload).get(role, 0) if workload else 0
    return count, count and count * _cpu(kueue.pod_sets(workload)[role]["template"])


def _cpu(pod):
    return kueue.requests_of(pod["spec"])["cpu"]


def eviction_of(workload):
    """Its reason, while the Workload still has its quota."""
    is_evicted = workload and kueue.counted(workload) and kueue.holds(workload, "Evicted")
    return kueue.conditions(workload)["Evicted"]["reason"] if is_evicted else None


class Run:
    """One driver's pods and Workloads at one moment."""

    def __init__(self, driver_uid, objects):
        self.driver_uid = driver_uid
        self.pods = [each for each in objects if each["kind"] == "Pod"]
        self.workloads = {name_of(each): each for each in objects if each["kind"] == "Workload"}

    @property
    def has_lost_driver(self):
        return self.driver_uid and not any(is_driver(pod) and is_live(pod) for pod in self.pods)

    def _let_go(self):
        """The pods that take room, by the name of their Workload and by their role."""
        found = collections.defaultdict(list)
        for pod in filter(takes_room, self.pods):
            found[kueue.place_of(pod), role_of(pod)].append(pod)
        return found

    def uncounted(self):
        """Each pod must fit in the very Workload that it names, whose flavor it was given."""
        for (name, role), pods in self._let_go().items():
            count, cpu = _room(self.workloads.get(name), role)
            if len(pods) > count or sum(map(_cpu, pods)) > cpu:
                yield f"{list(map(name_of, pods))} are let go in {name}: {count} places, cpu {cpu}"

    def may_delete(self, pod):
        if self.has_lost_driver:
            return not is_driver(pod)
        workload = self.workloads.get(kueue.place_of(pod))
        reason = eviction_of(workload)
        if reason == "NodeFailures":
            return not is_driver(pod) and pod["status"]["phase"] == "Pending"
        if reason == "Preempted" and is_driver(pod):
            return _room(workload, "executor")[0] <= MINIMUM
        return bool(reason)

    def left_over(self):
        """At rest, Kueue has admitted whatever waited."""
        pods = [pod for pod in self.pods if not has_finished(pod)]
        for pod in filter(kueue.is_gated, pods):
            yield f"{name_of(pod)} is still gated"
        let_go = self._let_go()
        for name, workload in self.workloads.items():
            placed = len(let_go[name, "executor"])
            if eviction_of(workload):
                yield f"the eviction of {name} is not carried out"
            if kueue.is_batch(workload) and (not placed or _room(workload, "executor")[0] > placed):
                yield f"{name} counts an executor that is gone, or that another Workload counts"
            if not pods and (kueue.counted(workload) or not self.pods):
                yield f"{name} has outlived its job"
        if sum(not kueue.is_batch(each) for each in self.workloads.values()) > 1:
            yield "a job has two Workloads"


def runs_of(objects):
    by_driver = collections.defaultdict(list)
    for obj in objects:
        by_driver[driver_of(obj)].append(obj)
    return [Run(*each) for each in by_driver.items()]


def _count_change(before, workload, counts):
    """So that a run's summary shows what it has tried."""
    kind = "batches" if kueue.is_batch(workload) else "jobs"
    had, has = (_room(each, "executor")[0] for each in (before, workload))
    if has and not kueue.counted(before):
        is_whole = has == kueue.pod_sets(workload)["executor"]["count"]
        counts[f"{kind} admitted {'whole' if is_whole else 'in part'}"] += 1
    if eviction_of(before) == "Preempted" and has < had and kueue.counted(workload):
        counts[f"{kind} that outlived a preemption"] += 1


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
                counts[f"{role_of(obj)}s let go"] += 1
                if kueue.place_of(stored[uid]):
                    yield f"{moment}, {name_of(obj)} moves to another Workload"
            if (version.deleted or is_terminating(obj)) and uid not in gone:
                gone.add(uid)
                counts[f"{role_of(obj)}s deleted"] += 1
                # A deletion may arrive late, so it is enough that there once was a cause.
                if uid not in doomed:
                    yield f"{moment}, {name_of(obj)} is deleted without cause"
        elif uid in stored:
            _count_change(stored[uid], obj, counts)
        stored[uid] = obj
        if version.deleted:
            del stored[uid]
        counts["moments"] += 1
        for run in runs_of(stored.values()):
            yield from (f"{moment}, {problem}" for problem in run.uncounted())
            doomed |= {uid_of(pod) for pod in run.pods if run.may_delete(pod)}
