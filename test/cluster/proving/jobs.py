"""Real Spark jobs, from Kubeflow's operator or from spark-submit. See spark/Sum.java."""

from harness import build
from harness.api import APPLICATION
from stage.peers import spark_home

from .cluster import run, until
from .images import JAR

ACCOUNT = "spark"
APPLICATIONS = "sparkapplications.sparkoperator.k8s.io"
SPARK_CONTAINER = "spark-kubernetes-driver"
POD_SIZE = {"cpu": "200m", "memory": "896Mi"}
SIDECAR_SIZE = {"cpu": "50m", "memory": "32Mi"}
ROLES = ("driver", "executor")


def requests_of(pod):
    return build.total(*(each["resources"].get("requests") for each in pod["spec"]["containers"]))


class Job:
    """A driver and one executor, each of POD_SIZE. `name` is also the driver pod's."""

    def __init__(self, tenant, scheduler, name):
        self.tenant, self.scheduler, self.name = tenant, scheduler, name
        self.cluster, self.namespace = tenant.cluster, tenant.namespace

    def _conf(self):
        conf = {
            "spark.ui.enabled": "false",
            "spark.executor.instances": "1",
            "spark.kubernetes.container.image": self.tenant.image,
            "spark.kubernetes.driver.pod.name": self.name,
            "spark.kubernetes.authenticate.driver.serviceAccountName": ACCOUNT,
            # With an old etcd Spark's watch fails, and its retries would take half of the node.
            "spark.kubernetes.executor.enableApiWatcher": "false",
            "spark.kubernetes.executor.apiPollingInterval": "5s",
            # An emulated node is slow to make its first TLS connection.
            "spark.kubernetes.driver.connectionTimeout": "120000",
            "spark.kubernetes.driver.requestTimeout": "120000",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "0",
        }
        for role in ROLES:
            conf[f"spark.{role}.memory"] = "512m"
            conf[f"spark.kubernetes.{role}.request.cores"] = POD_SIZE["cpu"]
            for key, value in self.scheduler.annotations.items():
                conf[f"spark.kubernetes.{role}.annotation.{key}"] = value
        for key, value in self.scheduler.labels.items():
            conf[f"spark.kubernetes.driver.label.{key}"] = value
        return conf

    def submit(self):
        conf = self._conf() | {
            "spark.kubernetes.namespace": self.namespace,
            "spark.kubernetes.submission.waitAppCompletion": "false",
        }
        if self.scheduler.scheduler_name:
            conf["spark.kubernetes.scheduler.name"] = self.scheduler.scheduler_name
        run(
            *(spark_home() / "bin/spark-submit", "--master", f"k8s://{self.tenant.api.url}"),
            *("--deploy-mode", "cluster", "--name", self.name, "--class", "Sum"),
            *(f"--conf={key}={value}" for key, value in conf.items()),
            f"local://{JAR}",
            env={"KUBECONFIG": str(self.tenant.kubeconfig)},
        )
        return self

    def apply_with_sidecar(self):
        """As a Kubeflow application. The sidecar is an ordinary container, and never ends."""
        sidecar = build.container("sidecar", **SIDECAR_SIZE)
        sidecar |= {"image": self.tenant.image, "command": ["sleep", "1000000"]}
        spec = {
            "type": "Java",
            "mode": "cluster",
            "sparkVersion": "4.1.0",
            "image": self.tenant.image,
            "mainClass": "Sum",
            "mainApplicationFile": f"local://{JAR}",
            "sparkConf": self._conf(),
            "batchScheduler": self.scheduler.scheduler_name,
            "driver": {"podName": self.name, "sidecars": [sidecar]},
            "executor": {"instances": 1},
        }
        spec["driver"]["terminationGracePeriodSeconds"] = 1
        application = build.resource(APPLICATION, self.name, self.scheduler.labels, spec=spec)
        self.cluster.apply(application, "-n", self.namespace)
        return self

    def pods(self):
        """The driver first."""
        pods = self.tenant.pods(f"spark-app-name={self.name}")
        return sorted(pods, key=lambda pod: pod["metadata"]["labels"]["spark-role"])

    def _kubectl(self, verb, *arguments, **options):
        where = ["-n", self.namespace, self.name, "-c", SPARK_CONTAINER]
        return self.cluster.kubectl(verb, *where, *arguments, **options)

    def _wait_for_line(self, line):
        def has_printed_or_ended():
            statuses = self.pods()[0]["status"].get("containerStatuses", []) if self.pods() else []
            has_ended = any("terminated" in each["state"] for each in statuses)
            return has_ended or line in self._kubectl("logs", check=False).stdout

        until(has_printed_or_ended)
        log = self._kubectl("logs").stdout
        assert line in log.splitlines(), log

    def wait_until_halfway(self):
        self._wait_for_line("first sum: 5050")
        return self

    def finish(self):
        self._kubectl("exec", "--", "touch", "/tmp/go")
        self._wait_for_line("second sum: 500500")
