"""A thin Kubernetes REST client. Objects are plain dicts."""

import json
from typing import NamedTuple

import requests


class Kind(NamedTuple):
    api_version: str
    kind: str

    @classmethod
    def of(cls, obj):
        return cls(obj["apiVersion"], obj["kind"])

    @property
    def plural(self):
        name = self.kind.lower()
        if name.endswith("y"):
            return name[:-1] + "ies"
        return name + ("es" if name.endswith("s") else "s")

    def path(self, namespace=None, name=None):
        parts = ["/apis" if "/" in self.api_version else "/api", self.api_version]
        if namespace:
            parts += ["namespaces", namespace]
        return "/".join(parts + [self.plural] + ([name] if name else []))


POD = Kind("v1", "Pod")
EVENT = Kind("v1", "Event")
NODE = Kind("v1", "Node")
NAMESPACE = Kind("v1", "Namespace")
CONFIG_MAP = Kind("v1", "ConfigMap")
RESOURCE_QUOTA = Kind("v1", "ResourceQuota")
PRIORITY_CLASS = Kind("scheduling.k8s.io/v1", "PriorityClass")
SECRET = Kind("v1", "Secret")
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount")
APPLICATION = Kind("sparkoperator.k8s.io/v1beta2", "SparkApplication")
SCHEDULE = Kind("sparkoperator.k8s.io/v1beta2", "ScheduledSparkApplication")
CONNECT = Kind("sparkoperator.k8s.io/v1alpha1", "SparkConnect")
APACHE_APPLICATION = Kind("spark.apache.org/v1", "SparkApplication")
GROUP = Kind("scheduling.volcano.sh/v1beta1", "PodGroup")
QUEUE = Kind("scheduling.volcano.sh/v1beta1", "Queue")
COSCHEDULING_GROUP = Kind("scheduling.x-k8s.io/v1alpha1", "PodGroup")
WORKLOAD = Kind("kueue.x-k8s.io/v1beta2", "Workload")
LOCAL_QUEUE = Kind("kueue.x-k8s.io/v1beta2", "LocalQueue")
CLUSTER_QUEUE = Kind("kueue.x-k8s.io/v1beta2", "ClusterQueue")
FLAVOR = Kind("kueue.x-k8s.io/v1beta2", "ResourceFlavor")
ADMISSION_CHECK = Kind("kueue.x-k8s.io/v1beta2", "AdmissionCheck")
WORKLOAD_PRIORITY_CLASS = Kind("kueue.x-k8s.io/v1beta2", "WorkloadPriorityClass")
WEBHOOK_CONFIGURATION = Kind("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration")
CLUSTER_WIDE = {
    ADMISSION_CHECK,
    QUEUE,
    CLUSTER_QUEUE,
    FLAVOR,
    WORKLOAD_PRIORITY_CLASS,
}  # Of the custom kinds.


class ApiError(AssertionError):
    """The API server said no. It is an AssertionError so that eventually() tries again."""

    def __init__(self, response):
        self.code = response.status_code
        self.retry_after = response.headers.get("Retry-After")
        try:
            self.message = response.json()["message"]
        except (ValueError, KeyError):
            self.message = response.text
        super().__init__(f"{response.request.method} {response.url}: {self.code} {self.message}")


def session(ca=None):
    """An HTTP session that threads can share and that ignores proxy settings."""
    http = requests.Session()
    http.trust_env = False
    http.verify = str(ca) if ca else True
    http.mount("https://", requests.adapters.HTTPAdapter(pool_maxsize=64))
    return http


def answers(http, url):
    """Whether a GET of the URL gives 200."""
    try:
        return http.get(url, timeout=20).status_code == 200
    except requests.RequestException:
        return False


def path_of(obj):
    return Kind.of(obj).path(obj["metadata"].get("namespace"), obj["metadata"]["name"])


class Api:
    """Extra keyword arguments become query parameters: create(pod, dryRun="All")."""

    def __init__(self, url, ca, token):
        self.url = url
        self.http = session(ca)
        self.http.headers["Authorization"] = f"Bearer {token}"

    def request(self, method, path, body=None, content_type="application/json", **query):
        response = self.http.request(
            method,
            self.url + path,
            params=query,
            data=None if body is None else json.dumps(body),
            headers={"Content-Type": content_type},
            timeout=70,
        )
        if not response.ok:
            raise ApiError(response)
        return response

    def create(self, obj, **query):
        path = Kind.of(obj).path(obj["metadata"].get("namespace"))
        return self.request("POST", path, obj, **query).json()

    def apply(self, obj, manager="tests"):
        """Server-side apply, with force."""
        content_type = "application/apply-patch+yaml"
        query = {"fieldManager": manager, "force": "true"}
        return self.request("PATCH", path_of(obj), obj, content_type, **query).json()

    def get(self, kind, name, namespace=None):
        """The object, or None when there is none."""
        try:
            return self.request("GET", kind.path(namespace, name)).json()
        except ApiError as error:
            if error.code != 404:
                raise
            return None

    def reread(self, obj):
        return self.get(Kind.of(obj), obj["metadata"]["name"], obj["metadata"].get("namespace"))

    def list(self, kind, namespace=None, **query):
        items = self.request("GET", kind.path(namespace), **query).json()["items"]
        return [{"apiVersion": kind.api_version, "kind": kind.kind, **item} for item in items]

    def patch(self, obj, changes, subresource=""):
        """A JSON merge patch, in which None removes a field."""
        path = f"{path_of(obj)}/{subresource}".rstrip("/")
        return self.request("PATCH", path, changes, "application/merge-patch+json").json()

    def set_status(self, obj, **status):
        return self.patch(obj, {"status": status}, "" if Kind.of(obj) == GROUP else "status")

    def bind(self, pod, node):
        """Does what a scheduler does."""
        binding = {
            "metadata": {"name": pod["metadata"]["name"]},
            "target": {"name": node},
        }
        self.request("POST", path_of(pod) + "/binding", binding)

    def delete(self, obj):
        """With no grace period, since no kubelet is there to end it."""
        self.request("DELETE", path_of(obj), gracePeriodSeconds=0)

    def delete_all(self, kind, namespace=None, **query):
        self.request("DELETE", kind.path(namespace), gracePeriodSeconds=0, **query)
