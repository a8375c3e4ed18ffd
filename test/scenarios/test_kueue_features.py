"""A job that runs under Kueue alone runs with spark-gang, whichever of Kueue's features is in use.

In every row the job borrows from a cohort, grows, and then the lender takes its quota back.
"""

from collections.abc import Callable
from typing import NamedTuple

import pytest
from stage import kueue, launchers
from stage.driver import injected
from stage.job import QUEUE, ROLES, marks
from stage.kueue import CLUSTER_QUEUE, FAIR_SHARING, JOB, LOCAL_QUEUE, POOL, PREFIX, ZONE
from stage.simulator import Pods
from stage.site import Site, becomes, settles, until

TAINT = {"key": "spot", "value": "yes", "effect": "NoSchedule"}
RECLAIMS = {"reclaimWithinCohort": "Any"}
BY_USAGE = {"admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"}}
USAGE = {"usageHalfLifeTime": "1m", "usageSamplingInterval": "1s", "resourceWeights": {"cpu": 2}}
HELD_BY = f"{PREFIX}admission-gated-by"


class Row(NamedTuple):
    """Each spec, and the job's labels, may be a function of the Site."""

    name: str
    queue: dict | Callable = {}  # in the spec of both ClusterQueues
    quota: dict = {}  # of both, besides cpu
    own: dict = {}  # in the job's ClusterQueue's quota of cpu
    lender: dict = {}  # in the other's
    local: dict = {}  # in the spec of the job's LocalQueue
    flavor: dict | Callable = {}
    cohort: dict | Callable | None = None
    configuration: dict = {}
    labels: dict | Callable = {}  # of the driver
    settings: dict = {}  # the job's
    queue_name: str = QUEUE
    release: Callable | None = None  # what the job waits for
    is_counted: bool = True  # or else it is left to Kueue
    left: Pods = Pods(1, 1, pending=3)  # once the lender has its quota back


def noted(roles=("driver",), **annotations):
    values = {PREFIX + key.replace("_", "-"): value for key, value in annotations.items()}
    return marks("annotation", values, roles)


def gates(**features):
    return {"featureGates": features}


def preempting(**policies):
    return {"preemption": RECLAIMS | policies}


def provisioned(site):
    return kueue.checks(kueue.Provisioner(site).check)


def provisioned_on_its_flavor(site):
    return kueue.checks(kueue.Provisioner(site).check, onFlavors=[f"any-{site.ns.name}"])


def selecting_its_namespace(site):
    return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": site.ns.name}}}


def with_own_quota(site):
    """Of memory, which the queues then borrow."""
    return {"resourceGroups": kueue.resource_groups({f"any-{site.ns.name}": {"cpu": "0"}})}


def resume_cluster_queues(site):
    for name in (QUEUE, "lender"):
        kueue.change(site, CLUSTER_QUEUE, name, stopPolicy="None")


def resume_local_queue(site):
    site.api.patch(site.ns.get(LOCAL_QUEUE, QUEUE), {"spec": {"stopPolicy": "None"}})


def lift_admission_gate(site):
    site.api.patch(site.simulator.seen("driver")[0], {"metadata": {"annotations": {HELD_BY: None}}})


def transforming(strategy):
    rule = {"input": "memory", "strategy": strategy, "outputs": {"a.test/credits": "1"}}
    return {"resources": {"transformations": [rule]}}


CREDITS = {"a.test/credits": "1T"}
EXECUTORS = ["executor"]

ROWS = [
    Row("nothing-more"),
    # ClusterQueue
    Row("StrictFIFO", queue={"queueingStrategy": "StrictFIFO"}),
    Row("namespaceSelector", queue=selecting_its_namespace),
    Row("borrowingLimit", own={"borrowingLimit": "3"}),
    Row("lendingLimit", own={"lendingLimit": "0"}, lender={"lendingLimit": "3"}),
    Row("flavorFungibility", queue={"flavorFungibility": {"whenCanBorrow": "TryNextFlavor", "whenCanPreempt": "MayStopSearch"}}),
    Row("reclaimWithinCohort-LowerPriority", queue=preempting(reclaimWithinCohort="LowerPriority")),
    Row("borrowWithinCohort", queue=preempting(borrowWithinCohort={"policy": "LowerPriority", "maxPriorityThreshold": 100})),
    Row("withinClusterQueue-LowerPriority", queue=preempting(withinClusterQueue="LowerPriority")),
    Row("withinClusterQueue-NewerEqual", queue=preempting(withinClusterQueue="LowerOrNewerEqualPriority")),
    Row("admissionChecks", queue=provisioned),
    Row("admissionChecks-onFlavors", queue=provisioned_on_its_flavor),
    Row("admissionChecks-with-topology", queue=provisioned, flavor=kueue.topology),
    Row("stopPolicy-Hold", queue={"stopPolicy": "Hold"}, release=resume_cluster_queues),
    # LocalQueue
    Row("local-Hold", local={"stopPolicy": "Hold"}, release=resume_local_queue),
    Row("local-HoldAndDrain", local={"stopPolicy": "HoldAndDrain"}, release=resume_local_queue),
    Row("local-default", queue_name="default", labels={kueue.QUEUE_LABEL: None}),
    # ResourceFlavor
    Row("nodeLabels", flavor={"nodeLabels": POOL}),
    Row("nodeTaints-and-tolerations", flavor={"nodeTaints": [TAINT], "tolerations": [TAINT]}),
    Row("nodeTaints", flavor={"nodeTaints": [TAINT]}, settings=injected(*ROLES, tolerations=[TAINT])),
    Row("topologyName", flavor=kueue.topology),
    # Cohort
    Row("cohort-parentName", cohort=lambda site: {"parentName": f"root-{site.ns.name}"}),
    Row("cohort-resourceGroups", cohort=with_own_quota, quota={"memory": "0"}),
    # Labels and annotations
    Row("priority-class", labels=lambda site: kueue.priority(site, 10)),
    Row("max-exec-time-seconds", labels={f"{PREFIX}max-exec-time-seconds": "3600"}),
    Row("admission-gated-by", settings=noted(admission_gated_by="a.test/b"), release=lift_admission_gate),
    Row("provreq", queue=provisioned, settings=marks("annotation", {f"provreq.{PREFIX}ValidUntilSeconds": "60"})),
    Row("required-topology", flavor=kueue.topology, settings=noted(ROLES, podset_required_topology=ZONE)),
    Row("preferred-topology", flavor=kueue.topology, settings=noted(ROLES, podset_preferred_topology=ZONE)),
    Row("unconstrained-topology", flavor=kueue.topology, settings=noted(ROLES, podset_unconstrained_topology="true")),
    Row("podset-group-name", flavor=kueue.topology, settings=noted(ROLES, podset_required_topology=ZONE, podset_group_name="job")),
    Row("podset-group-name-on-driver", flavor=kueue.topology, settings=noted(podset_required_topology=ZONE, podset_group_name="job")),
    Row("podset-slices", flavor=kueue.topology, settings=noted(EXECUTORS, podset_slice_required_topology=ZONE, podset_slice_size="2")),
    Row("podset-slices-of-another-size", flavor=kueue.topology, settings=noted(EXECUTORS, podset_slice_required_topology=ZONE, podset_slice_size="4")),
    Row("executors-topology-with-no-such-flavor", settings=noted(EXECUTORS, podset_preferred_topology=ZONE)),
    Row("pod-group", labels={f"{PREFIX}pod-group-name": "job"}, settings=noted(pod_group_total_count="1"), is_counted=False),
    Row("other-annotations", settings=noted(ROLES, retriable_in_group="false", safe_to_forcefully_delete="true", priority_boost="5")),
    # Configuration
    Row("fairSharing", configuration={"fairSharing": FAIR_SHARING}),
    Row("fairSharing-weights", configuration={"fairSharing": FAIR_SHARING}, queue={"fairSharing": {"weight": "2"}}, cohort={"fairSharing": {"weight": "3"}}),
    Row("admissionFairSharing", configuration={"admissionFairSharing": USAGE}, queue=BY_USAGE, local={"fairSharing": {"weight": "2"}}),
    Row("waitForPodsReady", configuration={"waitForPodsReady": {"timeout": "1m", "recoveryTimeout": "1s", "blockAdmission": True, "requeuingStrategy": {"timestamp": "Creation", "backoffLimitCount": 0}}}),
    Row("manageJobsWithoutQueueName", configuration={"manageJobsWithoutQueueName": True}),
    Row("managedJobsNamespaceSelector", configuration={"managedJobsNamespaceSelector": {"matchLabels": {"managed": "yes"}}}),
    Row("no-pod-integration", configuration={"integrations": {"frameworks": ["batch/job"]}}),
    Row("labelKeysToCopy", configuration={"integrations": {"labelKeysToCopy": ["spark-role", "spark-app-name"]}}),
    Row("excludeResourcePrefixes", configuration={"resources": {"excludeResourcePrefixes": ["memory"]}}, quota={"memory": None}),
    Row("quotaCheckStrategy", configuration={"resources": {"quotaCheckStrategy": "IgnoreUndeclared"}}, quota={"memory": None}),
    Row("transformations-Retain", configuration=transforming("Retain"), quota=CREDITS),
    Row("transformations-Replace", configuration=transforming("Replace"), quota=CREDITS | {"memory": None}),
    Row("objectRetentionPolicies", configuration={"objectRetentionPolicies": {"workloads": {"afterFinished": "0s", "afterDeactivatedByKueue": "0s"}}}),
    # Feature gates
    Row("ConcurrentAdmission", configuration=gates(ConcurrentAdmission=True), queue={"concurrentAdmissionPolicy": {"migration": {"mode": "TryPreferredFlavors"}}}, is_counted=False),
    Row("no-PartialAdmission", configuration=gates(PartialAdmission=False)),
    Row("no-ReclaimablePods", configuration=gates(ReclaimablePods=False), left=Pods()),
    Row("UnadmittedWorkloadsObservability", configuration=gates(UnadmittedWorkloadsObservability=True, UnadmittedWorkloadsExplicitStatus=True)),
    Row("other-gates", configuration=gates(WorkloadRequestUseMergePatch=True, PriorityBoost=True, WorkloadPriorityClassDefaulting=True, ShortWorkloadNames=True, FailureRecoveryPolicy=True, FastQuotaReleaseInPodIntegration=True, PrioritizePreemptorWorkloads=True, SchedulerTimestampPreemptionBuffer=True), settings=noted(priority_boost="5")),
]  # fmt: skip


def start(site, row):
    """A job of 3 cpu, in a queue of 2 beside a lender of 3."""

    def made(spec):
        return spec(site) if callable(spec) else spec

    kueue.zone(site, "a", 2, 16)
    flavor = kueue.create(site, kueue.FLAVOR, "any", spec=made(row.flavor))
    cohort = f"all-{site.ns.name}"
    if row.cohort:
        kueue.create(site, kueue.COHORT, "all", spec=made(row.cohort))
    spec = {"cohortName": cohort, "preemption": RECLAIMS} | made(row.queue)
    for name, cpu, limits in (("lender", "3", row.lender), (row.queue_name, "2", row.own)):
        quotas = {flavor: row.quota | {"cpu": {"nominalQuota": cpu} | limits}}
        local = kueue.queue(site, name, quotas, is_active="stopPolicy" not in spec, **spec)
    site.api.patch(local, {"spec": row.local})
    return JOB._replace(queue=row.queue_name, labels=made(row.labels), settings=row.settings)


def run(site, row, job):
    launchers.spark_submit(site, job)
    if row.release:
        kueue.workload_of(site, job.name)
        settles(lambda: site.pods(job.name), [Pods(pending=1)])
        row.release(site)
    becomes(lambda: site.pods(job.name), [Pods(1, 2)])
    site.simulator.scale(job.name, 4)
    becomes(lambda: site.pods(job.name), [Pods(1, 4)])


def reclaim(site, row):
    lender = kueue.claim(site, "lender", 3, value=1000)
    until(lambda: kueue.is_admitted(site, lender))
    becomes(lambda: site.pods(JOB.name), [row.left if row.is_counted else Pods(1, 4)])
    site.api.delete(lender)
    if row.left.drivers:
        becomes(lambda: site.pods(JOB.name), [Pods(1, 4)])
        assert site.simulator.lost(JOB.name) == Pods(0, 3 if row.is_counted else 0)
        site.simulator.finish(JOB.name)
    becomes(lambda: kueue.cpu_in_use(site), 0)


@pytest.mark.parametrize(
    "row",
    [pytest.param(r, id=r.name, marks=pytest.mark.configured(**r.configuration)) for r in ROWS],
)
def test_with_and_without(with_kueue, row):
    with Site(*with_kueue) as site:
        run(site, row, start(site, row))
    with Site(*with_kueue) as site:
        job = start(site, row)
        _, ledger = kueue.start_spark_gang(site)
        ledger.ignored |= {name for name, quota in row.quota.items() if quota is None}
        if not row.is_counted:
            ledger.exempt.add(job.name)
        run(site, row, job)
        reclaim(site, row)
