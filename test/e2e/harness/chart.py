"""The chart's own RBAC, FlowSchema and webhook configuration, put to use without a kubelet."""

import base64
import contextlib
import copy
import functools
import json
import secrets
import subprocess

from .api import WEBHOOK_CONFIGURATION, ApiError, Kind
from .control_plane import load_yaml
from .process import REPO, eventually, require

RBAC_KINDS = {
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "ClusterRole",
    "ClusterRoleBinding",
}

FLOW_CONTROL_KINDS = {"PriorityLevelConfiguration", "FlowSchema"}

POLICY_KINDS = {"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"}

PROBE = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {
        "name": "probe",
        "namespace": "default",
        "labels": {"probe": "registration"},
    },
}
POLICY_PROBE = PROBE | {"metadata": PROBE["metadata"] | {"labels": {"probe": "policies"}}}


@functools.cache
def _template(release, namespace, version, values):
    require("helm")
    command = ["helm", "template", release, REPO / "charts/spark-gang", "--no-hooks"]
    command += ["--namespace", namespace, "--kube-version", version, "--values", "-"]
    helm = subprocess.run(command, input=values, capture_output=True, text=True, check=False)
    assert helm.returncode == 0, helm.stderr
    return load_yaml(helm.stdout)


class Chart:
    """Renders the chart with some values and installs its service account, RBAC and FlowSchema."""

    def __init__(self, cluster, values=None, release="spark-gang", namespace="spark-gang"):
        self.cluster, self.namespace = cluster, namespace
        version = cluster.api.request("GET", "/version").json()
        version = f"{version['major']}.{version['minor'].rstrip('+')}.0"
        self.objects = _template(release, namespace, version, json.dumps(values or {}))
        self.pod_spec = self.one("Deployment")["spec"]["template"]["spec"]
        self.service_account = self.pod_spec["serviceAccountName"]
        self.user = f"system:serviceaccount:{namespace}:{self.service_account}"
        cluster.ensure_namespace(namespace)
        for obj in copy.deepcopy(self.objects):
            if obj["kind"] in RBAC_KINDS:
                if not obj["kind"].startswith("Cluster"):
                    obj["metadata"].setdefault("namespace", namespace)
                cluster.api.apply(obj)
        self._install_flow_control()
        eventually(self._has_its_rights)

    def _has_its_rights(self):
        """The API server authorizes from a cache, which gets each role a little later."""
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        for role in (obj for obj in self.objects if obj["kind"] in ("Role", "ClusterRole")):
            rule = role["rules"][0]
            asked = {
                "namespace": role["metadata"].get("namespace", ""),
                "verb": rule["verbs"][0],
                "group": rule["apiGroups"][0],
                "resource": rule["resources"][0],
                "name": rule.get("resourceNames", [""])[0],
            }
            review = {"spec": {"user": self.user, "resourceAttributes": asked}}
            assert self.cluster.api.request("POST", path, review).json()["status"]["allowed"], asked
        return True

    def _install_flow_control(self):
        """The API server reports on a FlowSchema once it has put it in force."""
        api = self.cluster.api
        stored = {o["kind"]: api.apply(o) for o in self.objects if o["kind"] in FLOW_CONTROL_KINDS}

        def in_force():
            conditions = api.reread(stored["FlowSchema"])["status"].get("conditions", [])
            return any((c["type"], c["status"]) == ("Dangling", "False") for c in conditions)

        if stored:
            eventually(in_force)

    def one(self, kind):
        (found,) = (obj for obj in self.objects if obj["kind"] == kind)
        return copy.deepcopy(found)

    def token(self):
        return self.cluster.token(self.namespace, self.service_account)

    def register(self, url, ca=None):
        """Points the chart's hooks at https://HOST:PORT, and returns once they are in force.

        `ca` is the file to trust, by default the control plane's. False leaves caBundle out.
        """
        configuration = self.one(WEBHOOK_CONFIGURATION.kind)
        # Some hooks fail open within 2 s, which a busy machine could take.
        timeout = max(hook["timeoutSeconds"] for hook in configuration["webhooks"])
        for hook in configuration["webhooks"]:
            hook["timeoutSeconds"] = timeout
            hook["clientConfig"] = {"url": url + hook["clientConfig"]["service"]["path"]}
            if ca is not False:
                bundle = base64.b64encode((ca or self.cluster.cert).read_bytes())
                hook["clientConfig"]["caBundle"] = bundle.decode()
        marker = self._marker_hook()
        configuration["webhooks"].append(marker)
        self.cluster.api.apply(configuration)
        eventually(lambda: marker["name"] in self._probe())

    def unregister(self):
        api = self.cluster.api
        if configuration := api.reread(self.one(WEBHOOK_CONFIGURATION.kind)):
            api.delete(configuration)
            eventually(lambda: not self._probe())

    @contextlib.contextmanager
    def policies(self):
        """Has the chart's admission policies in force, which takes the API server a second."""
        api = self.cluster.api
        objects = [obj for obj in self.objects if obj["kind"] in POLICY_KINDS]
        stored = [api.apply(obj) for obj in objects + self._marker_policy()]
        try:
            eventually(lambda: self._probe(POLICY_PROBE), 60)
            yield
        finally:
            for obj in stored:
                api.delete(obj)
            eventually(lambda: not self._probe(POLICY_PROBE), 60)

    @staticmethod
    def _marker_policy():
        """It refuses POLICY_PROBE. Written last, it is in force no earlier than the others."""
        rule = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"]}
        constraints = {
            "resourceRules": [{**rule, "resources": [Kind.of(PROBE).plural]}],
            "objectSelector": {"matchLabels": POLICY_PROBE["metadata"]["labels"]},
        }
        policy = {"matchConstraints": constraints, "validations": [{"expression": "false"}]}
        binding = {"policyName": "marker", "validationActions": ["Deny"]}
        common = {"apiVersion": WEBHOOK_CONFIGURATION.api_version, "metadata": {"name": "marker"}}
        specs = zip(sorted(POLICY_KINDS), (policy, binding), strict=True)
        return [{**common, "kind": kind, "spec": spec} for kind, spec in specs]

    def _marker_hook(self):
        """A hook that always fails, and only for PROBE.

        The API server takes up a configuration some time after storing it, but all at once. So
        when this hook's unique name shows in an error, the hooks beside it are in force too.
        """
        rule = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"]}
        return {
            "name": f"marker-{secrets.token_hex(4)}.spark-gang.test",
            "clientConfig": {"url": self.cluster.url + "/not-a-webhook"},
            "rules": [{**rule, "resources": [Kind.of(PROBE).plural]}],
            "objectSelector": {"matchLabels": PROBE["metadata"]["labels"]},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }

    def _probe(self, probe=PROBE):
        try:
            self.cluster.api.create(probe, dryRun="All")
        except ApiError as error:
            return error.message
        return ""
