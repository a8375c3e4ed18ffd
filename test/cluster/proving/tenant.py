"""A team's namespace, and the service account as which it submits and runs jobs."""

import base64
import json

from harness import build
from harness.api import POD, SERVICE_ACCOUNT, Api, Kind

from .jobs import ACCOUNT, APPLICATIONS, POD_SIZE

RBAC = "rbac.authorization.k8s.io"


class Tenant:
    def __init__(self, cluster, namespace, image, directory):
        self.cluster, self.namespace, self.image = cluster, namespace, image
        resources = ["pods", "configmaps", "services", "persistentvolumeclaims"]
        rules = [{"apiGroups": [""], "resources": resources, "verbs": ["*"]}]
        binding = {
            "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": ACCOUNT},
            "subjects": [{"kind": "ServiceAccount", "name": ACCOUNT, "namespace": namespace}],
        }
        for obj in (
            build.resource(SERVICE_ACCOUNT, ACCOUNT),
            build.resource(Kind(f"{RBAC}/v1", "Role"), ACCOUNT, rules=rules),
            build.resource(Kind(f"{RBAC}/v1", "RoleBinding"), ACCOUNT, **binding),
        ):
            cluster.apply(obj, "-n", namespace)
        self._log_in(directory)

    def _log_in(self, directory):
        kubectl = self.cluster.kubectl
        token = kubectl("create", "token", ACCOUNT, "-n", self.namespace, "--duration=2h").stdout
        config = json.loads(kubectl("config", "view", "--minify", "--flatten", "-ojson").stdout)
        config["users"][0]["user"] = {"token": token.strip()}
        self.kubeconfig = directory / "tenant.kubeconfig"
        self.kubeconfig.write_text(json.dumps(config))
        server, ca = config["clusters"][0]["cluster"], None
        if "certificate-authority-data" in server:
            ca = directory / "cluster-ca.crt"
            ca.write_bytes(base64.b64decode(server["certificate-authority-data"]))
        self.api = Api(server["server"], ca, token.strip())

    def pods(self, selector):
        return self.api.list(POD, self.namespace, labelSelector=selector)

    def small_driver(self, scheduler, **query):
        """Creates a pod that asks as a driver does, but ends at once."""
        annotations = scheduler.annotations | {"spark-gang/executors": "1"}
        job = build.Run(None, scheduler.scheduler_name, scheduler.labels, annotations)
        driver = job.driver(**POD_SIZE, serviceAccountName=ACCOUNT)
        driver["spec"]["containers"][0] |= {"image": self.image, "command": ["sleep", "0"]}
        driver["metadata"]["namespace"] = self.namespace
        return self.api.create(driver, **query)

    def clear(self):
        """Shows what happened, which pytest prints if the test has failed, and deletes the jobs."""
        kubectl, where = self.cluster.kubectl, ["-n", self.namespace]
        print(kubectl("get", "pods,events", *where).stdout)
        print(kubectl("logs", "-l", "spark-role", "--tail=40", *where, check=False).stdout)
        if self.cluster.serves(APPLICATIONS):
            kubectl("delete", APPLICATIONS, "--all", *where)
        kubectl("delete", "pods", "--all", "--grace-period=1", *where)
