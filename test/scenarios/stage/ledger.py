"""Compares the Spark pods that were let go with what Kueue counts, after each change to either."""

from collections import Counter

from harness import build
from harness.api import POD, Kind

from .simulator import job_of, label, role
from .site import until
from .timeline import Timeline

API = "kueue.x-k8s.io/v1beta2"
WORKLOAD = Kind(API, "Workload")
GATED_JOB = "spark-gang/gated-job"


def has(obj, condition):
    conditions = obj.get("status", {}).get("conditions", [])
    return any((each["type"], each["status"]) == (condition, "True") for each in conditions)


def takes_room(pod):
    """A terminating pod still does."""
    ended = pod["status"]["phase"] in ("Succeeded", "Failed")
    return not ended and not pod["spec"].get("schedulingGates")


def requests(pod):
    amounts = (build.amounts(each["resources"]["requests"]) for each in pod["spec"]["containers"])
    return sum(map(Counter, amounts), Counter())


def counted(workload):
    """By Kueue's own figures, less the places that were given back."""
    total, status = Counter(), workload.get("status", {})
    if not has(workload, "QuotaReserved") or has(workload, "Finished"):
        return total
    asked = {each["name"]: each["count"] for each in workload["spec"]["podSets"]}
    given_back = {each["name"]: each["count"] for each in status.get("reclaimablePods", [])}
    for each in status["admission"]["podSetAssignments"]:
        count = min(each["count"], asked[each["name"]] - given_back.get(each["name"], 0))
        for resource, amount in build.amounts(each.get("resourceUsage", {})).items():
            total[resource] += amount * count / each["count"] if count else 0
    return total


class Ledger(Timeline):
    """Checks the whole history when it is closed. It is closed before the test's objects go."""

    def __init__(self, ns):
        super().__init__(ns, (POD, WORKLOAD))
        self.exempt = set()  # the jobs that are not for spark-gang to hold back

    def __exit__(self, error, *details):
        try:
            if not error:
                self.check()
        finally:
            super().__exit__(error, *details)

    @staticmethod
    def stands_for(workload, pod):
        owners = [each["uid"] for each in workload["metadata"].get("ownerReferences", [])]
        job = label(pod, GATED_JOB)
        return pod["metadata"]["uid"] in owners or (job and job == label(workload, GATED_JOB))

    def states(self):
        """Yields the Spark pods that take room, and the Workloads, after each change."""
        last = until(self.caught_up)
        now = {POD: {}, WORKLOAD: {}}
        for change in self.in_order(last):
            objects, uid = now[Kind.of(change.object)], change.object["metadata"]["uid"]
            objects[uid] = change.object
            if change.is_gone:
                del objects[uid]
            pods = [p for p in now[POD].values() if role(p) and job_of(p) not in self.exempt]
            yield list(filter(takes_room, pods)), list(now[WORKLOAD].values())

    def check(self):
        for pods, workloads in self.states():
            for job in {label(pod, GATED_JOB) for pod in pods}:
                own = [pod for pod in pods if label(pod, GATED_JOB) == job]
                names = [pod["metadata"]["name"] for pod in own]
                assert job, f"{names} were never gated"
                theirs = [w for w in workloads if any(self.stands_for(w, pod) for pod in own)]
                assert all(label(w, GATED_JOB) for w in theirs), f"Kueue also counts {names}"
                used = sum(map(requests, own), Counter())
                admitted = sum((counted(w) for w in theirs if has(w, "Admitted")), Counter())
                assert used <= admitted, f"{names} use {used}, but Kueue counts {admitted}"

    def most_jobs(self):
        """How many ever had pods let go at once."""
        return max(len(set(map(job_of, pods))) for pods, _ in self.states())

    def most_cpu(self):
        return max(sum(requests(pod)["cpu"] for pod in pods) for pods, _ in self.states())
