"""The ways to start a job. Each is called with a Site and a Job.

Those named real_* run the real programs, at the price of a JVM. The others store the objects that
those programs would.
"""

import uuid
from http import HTTPStatus

from harness import build, jobs
from harness.api import CONFIG_MAP, ApiError
from harness.process import eventually

from . import connect, workloads
from .driver import FEATURE_STEP, identity, spark_pod
from .job import ROLES, marks

APPLICATION_STATES = {"Running": "RUNNING", "Succeeded": "COMPLETED"}


def _create_driver(site, pod):
    """Kueue refuses a pod until it has cached its owner, which it has by the time a JVM is up."""

    def unless_too_early():
        try:
            return site.ns.create(pod)
        except ApiError as error:
            is_too_early = error.code == HTTPStatus.NOT_FOUND and "mpod.kb.io" in error.message
            return None if is_too_early else error

    result = eventually(unless_too_early)
    if isinstance(result, ApiError):
        raise result
    return result


def _submit(site, job, conf, app=None, **driver_spec):
    """Does what spark-submit does in cluster mode, and returns the driver pod."""
    conf = conf | identity(job.name, "cluster") | {"spark.kubernetes.resource.type": "java"}
    name = f"spark-drv-{conf['spark.app.id'][-16:]}-conf-map"
    volumes = [{"name": "spark-conf-volume-driver", "configMap": {"name": name}}]
    owners = [build.owner(app)] if app else []
    driver_spec |= {"volumes": volumes, "priorityClassName": job.priority_class}
    pod = spark_pod(conf, "driver", f"{job.name}-driver", owners, **driver_spec)
    driver = _create_driver(site, pod)
    data = {"spark.properties": "".join(f"{key}={value}\n" for key, value in conf.items())}
    site.ns.create(build.resource(CONFIG_MAP, name, owners=[build.owner(driver)], data=data))
    return driver


def spark_submit(site, job, **driver_spec):
    return _submit(site, job, job.conf_with_queue(), **driver_spec)


def hinted_submit(site, job, **driver_spec):
    return _submit(site, job, job.conf_with_queue() | job.hints("driver"), **driver_spec)


def feature_step(site, job):
    """spark-submit with VolcanoFeatureStep, whose template has the job's queue and `resources`."""
    driver = _submit(site, job, job.conf() | FEATURE_STEP)
    name = driver["metadata"]["annotations"][build.GROUP_NAME]
    spec = {"queue": job.queue, "minResources": job.resources}
    site.ns.create(build.group(name, [build.owner(driver)], **spec))


def kubeflow(site, job, batch_scheduling=True):
    app = site.ns.create(job.application())
    labels = {
        build.APP_NAME: job.name,
        build.SUBMISSION_ID: str(uuid.uuid4()),
        "sparkoperator.k8s.io/launched-by-spark-operator": "true",
    }
    conf = job.conf() | marks("label", labels)
    if batch_scheduling:
        annotations = job.scheduler.prepare_as_operator(site, app, job)
        for role in ROLES:
            conf |= marks("annotation", annotations[role], [role])

    def follow(phase):
        jobs.set_state(site.ns, app, APPLICATION_STATES[phase])

    site.simulator.on_driver_phase[job.name] = follow
    return _submit(site, job, conf, app)


def kubeflow_off(site, job):
    """With the operator's batch scheduling off, which ignores the queue."""
    return kubeflow(site, job, batch_scheduling=False)


def kubeflow_dynamic(site, job):
    return kubeflow(site, job._replace(dynamic=True))


def apache(site, job):
    conf = job.conf_with_queue()
    app = site.ns.create(build.apache_application(job.name, conf))
    return _submit(site, job, conf | marks("label", {build.APACHE_APP_NAME: job.name}), app)


def client(site, job, pod=None):
    """Client mode with hints. Without `pod` the driver is outside the cluster."""
    conf = job.conf_with_queue("executor") | job.hints("executor") | identity(job.name, "client")
    site.simulator.run_client(conf, pod)


def notebook(site, job):
    """Client mode in a StatefulSet's pod, which is on the job's scheduler but names no queue."""
    owner = workloads.controller("StatefulSet", "notebook")
    pod = workloads.scheduled(site, job.scheduler, "notebook-0", job.driver_cores, owner=owner)
    client(site, job, pod)


def spark_connect(site, job):
    """Kubeflow's SparkConnect, which names the scheduler and the queue for both roles."""
    resource = site.ns.create(connect.resource(job, job.conf_with_queue(), connect.placed(job)))
    site.ns.create(connect.server_pod(resource))


def real_submit(site, job):
    site.spark_submit(job.name, job.conf_with_queue())


def real_operator(site, job):
    site.start_operator()
    site.ns.create(job.application())


def real_operator_off(site, job):
    site.start_operator(flags=())
    site.ns.create(job.application())
