"""Compares the Spark pods that were let go with what Kueue counts, after each change to either."""

from collections import Counter, defaultdict

from harness import build
from harness.api import POD, Kind

from .simulator import bound, job_of, label, role
from .site import until
from .timeline import Timeline

API = "kueue.x-k8s.io/v1beta2"
WORKLOAD = Kind(API, "Workload")
PREFIX = "kueue.x-k8s.io/"
GATED_JOB = "spark-gang/gated-job"
HOSTNAME = "kubernetes.io/hostname"


def has(obj, condition):
    conditions = obj.get("status", {}).get("conditions", [])
    return any((each["type"], each["status"]) == (condition, "True") for each in conditions)


def takes_room(pod):
    """A terminating pod still does."""
    ended = pod["status"]["phase"] in ("Succeeded", "Failed")
    return not ended and not pod["spec"].get("schedulingGates")


def requests(pod):
    sidecars = [each for each in pod["spec"].get("initContainers", []) if "restartPolicy" in each]
    containers = pod["spec"]["containers"] + sidecars
    amounts = (build.amounts(each["resources"]["requests"]) for each in containers)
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


def counted_in(pod):
    """The name of the Workload that let it go."""
    return pod["metadata"].get("annotations", {}).get(f"{PREFIX}workload")


def assigned_nodes(workload, pod_set):
    """How many pods Kueue has room for on each node. None if it assigns no nodes."""
    assignments = workload["status"]["admission"]["podSetAssignments"]
    (topology,) = (
        each.get("topologyAssignment") for each in assignments if each["name"] == pod_set
    )
    if not topology or topology["levels"][-1] != HOSTNAME:
        return None
    nodes = Counter()
    for part in topology["slices"]:
        names, counts = part["valuesPerLevel"][-1], part["podCounts"]
        for index in range(part["domainCount"]):
            name = names.get("universal")
            if each := names.get("individual"):
                name = each.get("prefix", "") + each["roots"][index] + each.get("suffix", "")
            nodes[name] += counts.get("universal") or counts["individual"][index]
    return nodes


class Ledger(Timeline):
    """Checks the whole history when it is closed. It is closed before the test's objects go."""

    def __init__(self, ns):
        super().__init__(ns, (POD, WORKLOAD))
        self.exempt = set()  # the jobs that are not for spark-gang to hold back
        self.ignored = set()  # the resources that Kueue is set not to count

    def __exit__(self, error, *details):
        try:
            if not error:
                self.check()
        finally:
            super().__exit__(error, *details)

    @staticmethod
    def is_owned(workload, pod):
        owners = workload["metadata"].get("ownerReferences", [])
        return pod["metadata"]["uid"] in (each["uid"] for each in owners)

    @staticmethod
    def stands_for(workload, pod):
        metadata = workload["metadata"]
        driver = metadata.get("annotations", {}).get("spark-gang/gated-driver")
        is_named = driver == pod["metadata"]["uid"] or counted_in(pod) == metadata["name"]
        return is_named or Ledger.is_owned(workload, pod)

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
        sizes, placed = {}, set()
        for pods, workloads in self.states():
            by_name = {each["metadata"]["name"]: each for each in workloads}
            others = [each for each in workloads if not label(each, GATED_JOB)]
            used = defaultdict(Counter)
            for pod in pods:
                name, uid = pod["metadata"]["name"], pod["metadata"]["uid"]
                assert label(pod, GATED_JOB), f"{name} was never gated"
                assert not any(self.is_owned(w, pod) for w in others), f"Kueue also counts {name}"
                workload = by_name.get(counted_in(pod), {})
                assert has(workload, "Admitted"), f"no admitted Workload counts {name}"
                # Nothing can hold back a resize, so a pod keeps the size at which it was counted.
                used[counted_in(pod)] += sizes.setdefault((uid, counted_in(pod)), requests(pod))
                if bound(pod) and uid not in placed:
                    placed.add(uid)
                    self._check_node(pod, pods, workload)
            for name, amounts in used.items():
                admitted = counted(by_name[name])
                excess = set(amounts - admitted) - self.ignored
                assert not excess, f"the pods of {name} use {amounts}, but Kueue counts {admitted}"

    @staticmethod
    def _check_node(pod, pods, workload):
        def place(each):
            return counted_in(each), role(each), each["spec"].get("nodeName")

        nodes = assigned_nodes(workload, role(pod))
        there = [each["metadata"]["name"] for each in pods if place(each) == place(pod)]
        node = pod["spec"]["nodeName"]
        assert nodes is None or len(there) <= nodes[node], f"{there} are on {node}, not {nodes}"

    def most_jobs(self):
        """How many ever had pods let go at once."""
        return max(len(set(map(job_of, pods))) for pods, _ in self.states())

    def most_cpu(self):
        return max(sum(requests(pod)["cpu"] for pod in pods) for pods, _ in self.states())
