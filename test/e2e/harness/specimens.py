"""An object of each kind that spark-gang reads, with every field that it reads filled in.

A field that is added to a `shape` table belongs here too. See inflation.py for "$json".
"""

from . import build, jobs, kueue
from .api import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    CONNECT,
    COSCHEDULING_GROUP,
    FLAVOR,
    LOCAL_QUEUE,
    NAMESPACE,
    RESOURCE_QUOTA,
    SCHEDULE,
    WORKLOAD,
)
from .build import Run, merge, resource
from .webhook import review_of

TIME = "2025-01-01T00:00:00Z"
GPU = {"example.com/gpu": "1"}
AMOUNTS = {"cpu": "1", "memory": "1Gi", **GPU}
CONTAINER = {"name": "side", "image": build.IMAGE, "resources": {"limits": AMOUNTS}}
SELECTOR = {"example.com/pool": "spark"}
TOLERATIONS = [{"key": "dedicated", "value": "spark"}]
TERMS = [{"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]}]
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PLACEMENT = {
    "nodeSelector": SELECTOR,
    "tolerations": TOLERATIONS,
    "affinity": {
        "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": TERMS}},
        "podAntiAffinity": {REQUIRED: [{"topologyKey": "zone"}]},
    },
}
POD_SPEC = PLACEMENT | {
    "initContainers": [CONTAINER | {"restartPolicy": "Always"}],
    "topologySpreadConstraints": [
        {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
    ],
}
LABELS = {"team": "data", "queue": "root.a", "volcano.sh/preemptable": "true"}
TASK_GROUP = {"name": "spark-driver", "minMember": 1, "minResource": AMOUNTS}
VOLCANO = {build.QUEUE_NAME: "other", "volcano.sh/revocable-zone": "a", "volcano.sh/note": "a"}
YUNIKORN = {
    "yunikorn.apache.org/queue": "root.a",
    "yunikorn.apache.org/task-group-name": "spark-driver",
    "yunikorn.apache.org/task-groups": {"$json": [TASK_GROUP | {"tolerations": TOLERATIONS}]},
    "yunikorn.apache.org/schedulingPolicyParameters": "gangSchedulingStyle=Hard",
}
CONF = {
    "spark.executor.instances": "2",
    "spark.executor.memory": "1g",
    "spark.executor.resource.gpu.amount": "1",
    "spark.executor.resource.gpu.vendor": "example.com",
    "spark.kubernetes.scheduler.name": "volcano",
    "spark.kubernetes.driver.pod.featureSteps": "com.example.Step",
    "spark.kubernetes.node.selector.pool": "spark",
    "spark.kubernetes.executor.label.team": "data",
    "spark.kubernetes.executor.annotation.volcano.sh/note": "a",
}
DYNAMIC = {"enabled": True, "initialExecutors": 2, "minExecutors": 1, "maxExecutors": 4}
RESERVED = {"flavorsReservation": [{"name": "a", "resources": [{"name": "cpu", "total": "1"}]}]}


def notes(names, value):
    return {f"spark-gang/{name}": value for name in names.split()}


MODE = notes("reservation", "auto")
HINTS = jobs.hints(2) | MODE | notes("executor-resources", "example.com/gpu=1")
TEMPLATE = {
    "metadata": {"labels": LABELS, "annotations": VOLCANO},
    "spec": POD_SPEC
    | {"containers": [CONTAINER], "schedulerName": "volcano", "priorityClassName": "high"}
    | {"overhead": {"cpu": "1"}, "resources": {"requests": {"cpu": "4"}}},
}


def condition(kind, status="True", reason="Because"):
    return kueue.condition(kind, status, reason, "why") | {"lastTransitionTime": TIME}


def owners(kind="Pod", api_version="v1"):
    metadata = {"name": "owner", "uid": "0-0"}
    return [build.owner({"apiVersion": api_version, "kind": kind, "metadata": metadata})]


def kubeflow(name):
    role = PLACEMENT | {
        "coreRequest": "500m",
        "coreLimit": "1",
        "memoryOverhead": "1g",
        "gpu": {"name": "example.com/gpu", "quantity": 1},
        "labels": LABELS,
        "annotations": VOLCANO | YUNIKORN,
        "schedulerName": "volcano",
        "priorityClassName": "high",
        "sidecars": [CONTAINER],
        "initContainers": [CONTAINER],
    }
    app = build.application(
        name,
        annotations=MODE | VOLCANO,
        sparkConf=CONF,
        memoryOverheadFactor="0.2",
        nodeSelector=SELECTOR,
        dynamicAllocation=DYNAMIC,
        batchSchedulerOptions={"queue": "other", "priorityClassName": "high", "resources": AMOUNTS},
        driver=role,
        executor={"template": TEMPLATE},
    )
    labels = LABELS | {"sparkoperator.k8s.io/scheduled-app-name": "nightly"}
    status = {"submissionID": "a", "applicationState": {"state": "SUBMITTED"}}
    return merge(app, {"metadata": {"labels": labels}, "status": status})


def schedule(name):
    spec = build.application(sparkConf=CONF, executor={"annotations": VOLCANO, **PLACEMENT})["spec"]
    return resource(SCHEDULE, name, LABELS, MODE, spec={"template": spec})


def apache(name):
    spec = {"deploymentMode": "ClusterMode", "pyFiles": "a.py", "sparkRFiles": "a.R"}
    spec["driverSpec"] = {"podTemplateSpec": TEMPLATE}
    status = {"currentState": {"currentStateSummary": "Submitted"}}
    changes = {"metadata": {"annotations": MODE}, "spec": spec, "status": status}
    return merge(build.apache_application(name, CONF), changes)


def connect(name):
    template = {"metadata": {"annotations": VOLCANO}, "spec": {"schedulerName": "volcano"}}
    spec = {"sparkVersion": "4.1.2", "sparkConf": CONF, "dynamicAllocation": DYNAMIC}
    spec["server"] = {"cores": 1, "memory": "1g", "template": template}
    spec["executor"] = {"instances": 2, "template": {"spec": {"tolerations": TOLERATIONS}}}
    return resource(CONNECT, name, LABELS, MODE, spec=spec, status={"state": "Ready"})


def pod(role, scheduler, annotations, labels=None, status=None, **spec):
    def make(name):
        run = Run(None, scheduler, {build.APP_ID: name, **(labels or {})}, annotations)
        changes = {"metadata": {"name": name, "ownerReferences": owners()}, "status": status}
        return merge(getattr(run, role)(**spec), changes)

    return make


def gated(role, gates=(kueue.GATE, "example.com/gate", "kueue.x-k8s.io/topology"), **more):
    forged = notes("gated-driver admission", "a") | notes("counted-in", "own")
    forged |= notes("places admitted-executors", "1") | jobs.hints(2)
    forged |= {kueue.COUNTED_IN: "a", "provreq.kueue.x-k8s.io/maxRunDurationSeconds": "60"}
    forged |= {"kueue.x-k8s.io/podset-required-topology": "zone"}
    labels = kueue.ASKS | {kueue.GATED_JOB: "job", "kueue.x-k8s.io/max-exec-time-seconds": "60"}
    spec = (POD_SPEC if role == "executor" else {}) | more
    return pod(role, None, forged, labels, schedulingGates=[{"name": g} for g in gates], **spec)


def group(name, **details):
    forged = {
        **notes("reserved-mode", "auto"),
        **notes("reserved-executors", "2"),
        **notes("run held-for prepared-after reduced-for reduced-to gives-way template-queue", "a"),
        **notes("held-since stepping-since first-since unused-since idle-since", TIME),
        **notes("gated released asked-again named-by-spark executor-guessed", "true"),
        **notes("executor-requests minimum whole", {"$json": AMOUNTS}),
        **notes("pod-settings", {"$json": {"volcano.sh/revocable-zone": "a"}}),
        **notes("submitted", {"$json": {"template": {"spec": {"tolerations": TOLERATIONS}}}}),
    }
    labels = {build.MANAGED_BY: "spark-gang"}
    return build.group(name, owners(), labels, forged, minResources=AMOUNTS, **details)


def volcano_group(name):
    status = {"phase": "Pending", "running": 1, "succeeded": 1, "conditions": [condition("Tried")]}
    owner = owners("SparkApplication", "sparkoperator.k8s.io/v1beta2")
    changes = {"metadata": {"ownerReferences": owner}, "status": status}
    return merge(group(name, queue="other", priorityClassName="high"), changes)


def queue(name):
    spec = {"capability": AMOUNTS | {"example.org/barred": "0"}, "deserved": AMOUNTS}
    # Beside the ordinary queues, these guarantees would rightly leave them no room.
    spec |= {"parent": "elsewhere", "guarantee": {"resource": AMOUNTS}}
    made = build.queue(name, MODE | notes("namespaces", "a,b"), **spec)
    return made | {"status": {"state": "Closed", "allocated": AMOUNTS}}


def workload(*conditions, is_ours=True, **forged):
    def make(name):
        annotations = notes("gated-driver", "a") | {"kueue.x-k8s.io/admission-gated-by": "a.b/c"}
        template = {"metadata": {"annotations": notes("gated-driver", "a")}}
        template["spec"] = {"containers": [CONTAINER], "nodeSelector": SELECTOR}
        sets = [{"name": "executor", "count": 2, "minCount": 1, "template": template}]
        sets[0]["topologyRequest"] = {"required": "zone"}
        assignment = {"name": "executor", "count": 2, "flavors": {"cpu": "plain"}}
        assignment |= {"resourceUsage": AMOUNTS, "topologyAssignment": {"levels": ["zone"]}}
        updates = [{"name": "executor", "nodeSelector": SELECTOR, "tolerations": TOLERATIONS}]
        check = {"name": "check", "state": "Pending", "message": "why", "podSetUpdates": updates}
        status = {
            "conditions": list(conditions),
            "admission": {"clusterQueue": "a", "podSetAssignments": [assignment]},
            "admissionChecks": [check],
            "reclaimablePods": [{"name": "executor", "count": 1}],
        }
        spec = {"queueName": kueue.QUEUE, "priority": 1, "podSets": sets}
        labels = {kueue.GATED_JOB: name} if is_ours else None
        owner = owners("SparkApplication", "sparkoperator.k8s.io/v1beta2")
        return resource(
            WORKLOAD, name, labels, annotations | forged, owner, spec=spec, status=status
        )

    return make


def local_queue(name):
    spec = {"clusterQueue": "a", "stopPolicy": "Hold"}
    return resource(LOCAL_QUEUE, name, spec=spec, status=RESERVED)


def cluster_queue(name):
    quotas = [{"name": "cpu", "nominalQuota": "1", "borrowingLimit": "1"}]
    group = {"coveredResources": ["cpu"], "flavors": [{"name": "plain", "resources": quotas}]}
    spec = {"cohortName": "a", "resourceGroups": [group], "queueingStrategy": "StrictFIFO"}
    spec["namespaceSelector"] = {"matchLabels": LABELS}
    spec["admissionChecksStrategy"] = {"admissionChecks": [{"name": "check"}]}
    status = RESERVED | {"pendingWorkloads": 1, "conditions": [condition("Active", "False")]}
    return resource(CLUSTER_QUEUE, name, spec=spec, status=status)


def flavor(name):
    spec = {"nodeLabels": SELECTOR, "tolerations": TOLERATIONS, "topologyName": "a"}
    spec["nodeTaints"] = [{"key": "spot", "value": "yes", "effect": "NoSchedule"}]
    return resource(FLAVOR, name, spec=spec)


def admission_check(name):
    return resource(ADMISSION_CHECK, name, spec={"controllerName": "example.com/check"})


def quota(name):
    hard = {"cpu": "1", "requests.example.com/gpu": "1"}
    spec = {"hard": hard, "scopes": ["NotTerminating"]}
    return resource(RESOURCE_QUOTA, name, spec=spec, status={"hard": hard, "used": hard})


def namespace(name):
    return resource(NAMESPACE, name, None, MODE | VOLCANO | {"yunikorn.apache.org/queue": "root.a"})


WAITING = {"name": "side", "state": {"waiting": {"reason": "ErrImagePull", "message": "why"}}}
VOLUMES = [{"name": "conf", "configMap": {"name": "spark-drv-0123-conf-map"}}]
VOLUMES += [{"name": "template", "configMap": {"name": "job-podspec-conf-map"}}]
OF_AN_APP = {build.APP_NAME: "parent", build.SUBMISSION_ID: "a", "spark-version": "3.5.3"}
GROUPED = HINTS | VOLCANO | {build.GROUP_NAME: "a"} | notes("replaced-group", "a")
GROUPED |= {"scheduling.volcano.sh/group-name": "a", "volcano.sh/network-topology-mode": "soft"}
GROUPED |= {"volcano.sh/cooldown-time": "1s", "volcano.sh/network-topology-highest-tier": "1"}
GROUPED |= {"volcano.sh/jdb-min-available": "1", "volcano.sh/jdb-max-unavailable": "1"}
UNSCHEDULABLE = {"conditions": [condition("PodScheduled", "False", "Unschedulable")]}
FAILED = {"phase": "Failed", "reason": "Evicted", "message": "why"}
PULLING = {"containerStatuses": [WAITING]}
EVICTED = (condition("QuotaReserved"), condition("Evicted"))
ADMITTED = (condition("QuotaReserved"), condition("Admitted"))
REFUSED = condition("QuotaReserved", "False")
WORKLOADS = "kueue_workloads"
DRIVERS, EXECUTORS, GATED = "drivers", "executor_samples", "gated_pods"

# For each: a function of a unique name, and the caches that keep a record of it.
STORED = {
    "kubeflow": (kubeflow, "kubeflow_applications"),
    "schedule": (schedule, "kubeflow_schedules"),
    "apache": (apache, "apache_applications"),
    "connect": (connect, "kubeflow_connect_servers"),
    "volcano driver": (
        pod("driver", "volcano", GROUPED, LABELS, UNSCHEDULABLE, volumes=VOLUMES, **POD_SPEC),
        DRIVERS,
    ),
    "failed driver": (pod("driver", None, {}, OF_AN_APP, FAILED), DRIVERS),
    "yunikorn driver": (pod("driver", "yunikorn", YUNIKORN | HINTS, **PLACEMENT), DRIVERS),
    "kueue driver": (gated("driver"), DRIVERS, GATED),
    "volcano executor": (pod("executor", "volcano", VOLCANO, OF_AN_APP), EXECUTORS),
    "bound executor": (
        pod("executor", "yunikorn", YUNIKORN, {}, PULLING, nodeName="big"),
        EXECUTORS,
    ),
    "kueue executor": (gated("executor"), EXECUTORS, GATED),
    "placed kueue executor": (gated("executor", (), nodeName="big"), EXECUTORS, GATED),
    "volcano group": (volcano_group, "volcano_podgroups"),
    "coscheduling group": (lambda n: group(n, kind=COSCHEDULING_GROUP), "coscheduling_podgroups"),
    "queue": (queue, "queues"),
    "refused workload": (workload(REFUSED, **notes("spec", "a")), WORKLOADS),
    "evicted workload": (workload(*EVICTED, **notes("spec closing", "a")), WORKLOADS),
    "admitted batch": (workload(*ADMITTED, **notes("members", "1,2")), WORKLOADS),
    "another's workload": (workload(REFUSED, is_ours=False), WORKLOADS),
    "admission check": (admission_check, "kueue_admissionchecks"),
    "local queue": (local_queue, "kueue_localqueues"),
    "cluster queue": (cluster_queue, "kueue_clusterqueues"),
    "flavor": (flavor, "kueue_resourceflavors"),
    "quota": (quota, "resourcequotas"),
    "namespace": (namespace, "namespaces"),
}


def reviews(ns):
    """Reviews of what no cache keeps: a waiting driver's ConfigMaps, and the envelope itself."""
    template, settings = jobs.Submission(ns, jobs.plain_run("other"), CONF, TEMPLATE).config_maps
    template["data"] = {build.TEMPLATE_KEY: {"$json": TEMPLATE}}  # JSON is YAML too.
    settings["data"] = {build.SETTINGS_KEY: {"$properties": CONF}}
    user = {"username": "someone", "groups": ["team"], "extra": {"example.com/id": ["a"]}}
    driver = ns.place(jobs.plain_run("other").driver())
    return {
        "template": review_of(template),
        "settings": review_of(settings),
        "review": review_of(driver, userInfo=user, oldObject={"spec": {"a": "a"}}),
    }
