"""What Spark and the operators do to start and end a job."""

import json

import yaml

from . import build
from .api import APPLICATION, POD
from .process import REPO

DATA = REPO / "test/data"
APP_GROUP = "spark-spark-pi-pg"


def hints(executors, cpu="1", memory="1408Mi"):
    """The annotations with which a plain spark-submit describes its executors."""
    return {
        "spark-gang/executors": str(executors),
        "spark-gang/executor-cpu": cpu,
        "spark-gang/executor-memory": memory,
    }


def start(ns, run, **driver):
    """Creates the run's driver, which is then `run.pod`."""
    run.pod = ns.create(run.driver(**driver))
    return run


def launch(ns, app, **driver):
    """Stores an application and its driver."""
    return start(ns, build.Run(ns.create(app)), **driver)


def plain_run(queue="myqueue", annotations=None):
    """A spark-submit that only names Volcano and a queue."""
    return build.Run(None, "volcano", None, {build.QUEUE_NAME: queue, **(annotations or {})})


class Submission:
    """The driver and the ConfigMaps that spark-submit creates for a run, in that order.

    `conf` is added to the settings that it always stores. `template` is the executors' pod
    template, as text or as an object. Other keywords are details of the driver, which is stored.
    """

    def __init__(self, ns, run, conf=None, template=None, version="4.1.2", **driver):
        self.ns, self.run = ns, run
        conf = {
            "spark.master": "k8s://https://kubernetes.default.svc",
            "spark.submit.deployMode": "cluster",
            "spark.app.id": run.id,
            "spark.kubernetes.resource.type": "java",
            "spark.kubernetes.scheduler.name": run.scheduler,
            **(conf or {}),
        }
        data = {}
        if template:
            mounted = "/opt/spark/pod-template/pod-spec-template.yml"
            conf["spark.kubernetes.executor.podTemplateFile"] = mounted
            text = template if isinstance(template, str) else yaml.safe_dump(template)
            data[f"{run.name}-driver-podspec-conf-map"] = {build.TEMPLATE_KEY: text}
        settings = build.properties({k: v for k, v in conf.items() if v is not None})
        data[f"spark-drv-{run.id[-16:]}-conf-map"] = {build.SETTINGS_KEY: settings}
        volumes = [{"name": f"v{n}", "configMap": {"name": name}} for n, name in enumerate(data)]
        start(ns, run, labels={"spark-version": version}, volumes=volumes, **driver)
        owners = [build.owner(run.pod)]
        self.config_maps = [ns.place(build.config_map(k, owners, v)) for k, v in data.items()]

    def store_config_maps(self):
        for config_map in self.config_maps:
            self.ns.api.apply(config_map, manager="fabric8")
        return self.run


def submit(ns, conf=None, template=None, run=None, **details):
    """All that spark-submit does, by default for a plain_run()."""
    return Submission(ns, run or plain_run(), conf, template, **details).store_config_maps()


def feature_step_run(app=None):
    """A run whose pods name the group that VolcanoFeatureStep makes."""
    run = build.Run(app, "volcano")
    run.annotations[build.GROUP_NAME] = run.native_group
    return run


def apply_native_group(ns, run, driver=None, **spec):
    """VolcanoFeatureStep applies its group before it creates the driver, and again after."""
    group = build.group(run.native_group, driver and [build.owner(driver)], **spec)
    return ns.api.apply(ns.place(group), manager="fabric8")


def start_with_feature_step(ns, app=None, **template):
    run = feature_step_run(app)
    apply_native_group(ns, run, **template)
    start(ns, run)
    apply_native_group(ns, run, run.pod, **template)
    return run


def operator_group(app, name=None, **changes):
    """The group that Kubeflow's operator makes: it reads Spark's 1024m as about one byte."""
    spec = {"minResources": {"cpu": "2", "memory": "2048m"}, "phase": "Pending", **changes}
    return build.group(name or f"spark-{app['metadata']['name']}-pg", [build.owner(app)], **spec)


def set_state(ns, app, state):
    return ns.api.set_status(app, applicationState={"state": state}, driverInfo={})


def finish(ns, run, state="COMPLETED"):
    """Spark deletes the executors, and the driver pod stays behind."""
    executors = f"{build.APP_ID}={run.id},spark-role=executor"
    ns.api.delete_all(POD, ns.name, labelSelector=executors)
    ns.api.set_status(run.pod, phase="Succeeded" if state == "COMPLETED" else "Failed")
    if run.app and run.app["apiVersion"] == APPLICATION.api_version:
        set_state(ns, run.app, state)


def recorded_application(job):
    app = json.loads((DATA / f"reviews/{job}.sparkapplication.json").read_text())
    return build.merge(app, {"metadata": {"resourceVersion": None, "managedFields": None}})


def recorded_pod(ns, name, *owners):
    """A pod that real Spark built, moved to this namespace and to these stored owners."""
    review = json.loads((DATA / f"reviews/{name}.json").read_text())
    pod = ns.place(review["request"]["object"])
    uids = {owner["kind"]: owner["metadata"]["uid"] for owner in owners}
    for reference in pod["metadata"].get("ownerReferences", []):
        reference["uid"] = uids[reference["kind"]]
    return pod


def sizing_rows(file="sizing.jsonl"):
    """The applications that Spark accepts, each with the requests of its whole pods."""
    rows = [json.loads(line) for line in (DATA / file).read_text().splitlines()]
    rows = [row for row in rows if "error" not in row]
    for row in rows:
        # The data has only what Spark puts on its own container.
        row["sidecars"] = []
        if row["name"].startswith("gpu-spec-field"):
            row["executor"]["nvidia.com/gpu"] = "2"
        if row["name"].startswith("template-sidecar"):
            row["sidecars"] = [build.container("shipper", "100m", "64Mi")]
        extra = [sidecar["resources"]["requests"] for sidecar in row["sidecars"]]
        row["whole"] = {role: build.total(row[role], *extra) for role in ("driver", "executor")}
    return rows


def driver_of_row(run, row):
    resources = {"requests": row["driver"], "limits": row["driver"]}
    spark = build.container("spark-kubernetes-driver", resources=resources)
    return run.driver(containers=[*row["sidecars"], spark])
