"""A stand-in for Kueue, which admits, evicts and counts Workloads by their status.

It acts only when it is called. Like Kueue, it touches no pod, and its writes are conditional.
"""

import datetime

from . import build
from .api import CLUSTER_QUEUE, FLAVOR, LOCAL_QUEUE, WORKLOAD

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
GATE = "spark-gang/kueue"
GATED_JOB = "spark-gang/gated-job"
COUNTED_IN = "kueue.x-k8s.io/workload"
QUEUE = "team"
ASKS = {QUEUE_LABEL: QUEUE}
NO_QUOTA = (
    "couldn't assign flavors to pod set executor: "
    "insufficient unused quota for cpu in flavor plain, {} more needed"
)


def flavor(api, name, **spec):
    api.apply(build.resource(FLAVOR, name, spec=spec))
    return name


def create_queues(ns, cpu="1000", **local):
    """The LocalQueue QUEUE, and behind it a ClusterQueue with the namespace's name."""
    quotas = [{"name": "cpu", "nominalQuota": cpu}, {"name": "memory", "nominalQuota": "4000Gi"}]
    flavors = [{"name": flavor(ns.api, "plain"), "resources": quotas}]
    groups = [{"coveredResources": ["cpu", "memory"], "flavors": flavors}]
    ns.api.apply(build.resource(CLUSTER_QUEUE, ns.name, spec={"resourceGroups": groups}))
    spec = {"clusterQueue": ns.name, **local}
    return ns.api.apply(ns.place(build.resource(LOCAL_QUEUE, QUEUE, spec=spec)))


def is_gated(pod):
    return {"name": GATE} in pod["spec"].get("schedulingGates", [])


def place_of(pod):
    """The name of the Workload that let it go."""
    return pod["metadata"].get("annotations", {}).get(COUNTED_IN)


def is_batch(workload):
    return "spark-gang/members" in workload["metadata"].get("annotations", {})


def workloads(ns):
    """The jobs' own."""
    return [each for each in ns.api.list(WORKLOAD, ns.name) if not is_batch(each)]


def batches(ns):
    """The Workloads of executors that their job's has no place for."""
    return [each for each in ns.api.list(WORKLOAD, ns.name) if is_batch(each)]


def members(batch):
    """The resource versions of the executors that it was made for."""
    return batch["metadata"]["annotations"]["spark-gang/members"].split(",")


def pod_sets(workload):
    return {each["name"]: each for each in workload["spec"]["podSets"]}


def requests_of(pod_spec):
    return build.total(*(each["resources"]["requests"] for each in pod_spec["containers"]))


def conditions(workload):
    return {each["type"]: each for each in workload.get("status", {}).get("conditions", [])}


def holds(workload, condition):
    return conditions(workload).get(condition, {}).get("status") == "True"


def is_in_line(workload):
    """After a preemption it is for the owner to requeue it, and after other evictions for Kueue."""
    requeued = conditions(workload).get("Requeued", {})
    is_kept_out = (requeued.get("status"), requeued.get("reason")) == ("False", "Preempted")
    return not (holds(workload, "QuotaReserved") or holds(workload, "Finished") or is_kept_out)


def counted(workload):
    """How many pods of each set it has quota for. An eviction alone frees none."""
    if not holds(workload, "QuotaReserved") or holds(workload, "Finished"):
        return {}
    status, sets = workload["status"], pod_sets(workload)
    back = {each["name"]: each["count"] for each in status.get("reclaimablePods", [])}
    admitted = {each["name"]: each["count"] for each in status["admission"]["podSetAssignments"]}
    return {name: min(n, sets[name]["count"] - back.get(name, 0)) for name, n in admitted.items()}


def minutes_ago(minutes):
    then = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(minutes=minutes)
    return then.strftime("%Y-%m-%dT%H:%M:%SZ")


def condition(kind, status, reason, message=""):
    fields = {"type": kind, "status": str(status), "reason": reason, "message": message}
    return fields | {"lastTransitionTime": minutes_ago(0)}


def _write(api, workload, *changed, **status):
    merged = conditions(workload) | {each["type"]: each for each in changed}
    version = {"resourceVersion": workload["metadata"]["resourceVersion"]}
    status["conditions"] = list(merged.values())
    return api.patch(workload, {"metadata": version, "status": status}, "status")


def admit(api, workload, flavors=None, counts=None, checks_pass=True, cluster_queue=None, **status):
    """Reserves its quota. `flavors` and `counts` are by pod set, and default to all in "plain"."""
    assignments = [
        {
            "name": name,
            "count": (counts or {}).get(name, each["count"]),
            "flavors": dict.fromkeys(
                requests_of(each["template"]["spec"]), (flavors or {}).get(name, "plain")
            ),
        }
        for name, each in pod_sets(workload).items()
    ]
    return _write(
        api,
        workload,
        condition("QuotaReserved", True, "QuotaReserved"),
        condition("Admitted", checks_pass, "Admitted"),
        condition("Evicted", False, "QuotaReserved"),
        admission={
            "clusterQueue": cluster_queue or workload["metadata"]["namespace"],
            "podSetAssignments": assignments,
        },
        **status,
    )


def refuse(api, workload, message=None):
    """Kueue has tried it, and it does not fit now."""
    message = message or NO_QUOTA.format(1)
    return _write(api, workload, condition("QuotaReserved", False, "Pending", message))


def evict(api, workload, reason="Preempted", by=None, minutes=1):
    """That many minutes ago, since an owner leaves a new preemption alone for two seconds."""
    message = "to make room for another"
    if by:
        message = f"Preempted to accommodate a workload (UID: {by['metadata']['uid']})"
    changed = [condition("Evicted", True, reason, message)]
    if reason == "Preempted":
        changed.append(condition("Preempted", True, "InClusterQueue", message))
    when = {"lastTransitionTime": minutes_ago(minutes)}
    return _write(api, workload, *(each | when for each in changed))


def preemptor(ns, cpu, name="preemptor"):
    """Someone else's Workload, which lacks that much and waits for one victim."""
    pods = {"name": "executor", "count": 1, "template": {"spec": build.pod("any")["spec"]}}
    spec = {"queueName": QUEUE, "podSets": [pods]}
    workload = ns.create(build.resource(WORKLOAD, name, spec=spec))
    message = NO_QUOTA.format(cpu) + ". Pending the preemption of 1 workload(s)"
    return refuse(ns.api, workload, message)
