"""A real Kubernetes control plane on loopback. No kubelet: pods are stored but never run."""

import functools
import json
import os
import secrets
import shutil
import signal
import subprocess
from pathlib import Path

import yaml

from .api import SERVICE_ACCOUNT, Api, Kind, answers
from .process import REPO, Process, eventually, free_port, require

# For each project, its files in OUR_CRDS.
CRDS = {
    "kubeflow": ["kubeflow", "kubeflow-connect", "kubeflow-schedule"],
    "apache": ["apache"],
    "volcano": ["volcano-podgroup", "volcano-queue"],
    "coscheduling": ["coscheduling"],
    "kueue": [
        "kueue-workload",
        "kueue-local-queue",
        "kueue-cluster-queue",
        "kueue-flavor",
        "kueue-priority-class",
        "kueue-admission-check",
    ],
}
USUAL_CRDS = tuple(project for project in CRDS if project != "kueue")
OUR_CRDS = REPO / "test/e2e/crds"

AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}],
}


def load_yaml(text):
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return [document for document in yaml.load_all(text, loader) if document]


@functools.cache
def crds_in(directory):
    """The CRDs in a directory's YAML files, by name."""
    objects = [
        o for path in sorted(Path(directory).glob("*.yaml")) for o in load_yaml(path.read_text())
    ]
    crds = {
        o["metadata"]["name"]: o for o in objects if o.get("kind") == "CustomResourceDefinition"
    }
    if not crds:
        raise ValueError(f"{directory} has no CRD in a .yaml file; correct or unset UPSTREAM_CRDS")
    return crds


def chosen_crd(ours):
    """Our CRD, unless the directory UPSTREAM_CRDS has one of the same name."""
    directory = os.environ.get("UPSTREAM_CRDS")
    return crds_in(directory).get(ours["metadata"]["name"], ours) if directory else ours


def openssl(*arguments):
    subprocess.run(["openssl", *arguments], check=True, capture_output=True)


class ControlPlane:
    """A context manager. `api` is an administrator's client and `kubeconfig` is their file.

    `cert` and `key` are a self-signed pair for 127.0.0.1 that every server of a test shares, so
    `cert` is also the CA to trust. `flags` are added to kube-apiserver's.
    """

    addresses = ("127.0.0.1",)  # Those in the certificate.
    network_flags = (
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.96.0.0/16",
        # Both wait for controllers that do not run here.
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
    )

    def __init__(self, directory, crds=USUAL_CRDS, controllers=None, flags=()):
        require("etcd", "kube-apiserver", "openssl")
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        self.cert, self.key = self.directory / "tls.crt", self.directory / "tls.key"
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.admin_token = secrets.token_hex(16)
        self.api = Api(self.url, self.cert, self.admin_token)
        self.kubeconfig = self.write_kubeconfig("admin", self.admin_token)
        self.kinds = set()
        self._etcd_url = f"http://127.0.0.1:{free_port()}"
        self._crds, self._controllers, self._flags = crds, controllers, flags
        self._processes = {}

    def __enter__(self):
        try:
            self._write_credentials()
            self._start_etcd()
            self.start_api_server()
            self.install_crds(*self._crds)
            if self._controllers:
                self.start_controller_manager(self._controllers)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        while self._processes:
            self._processes.popitem()[1].stop()

    def _write_credentials(self):
        names = [f"IP:{address}" for address in self.addresses] + ["DNS:localhost"]
        openssl(
            *("req", "-x509", "-nodes", "-days", "30", "-subj", "/CN=spark-gang tests"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
            *("-addext", f"subjectAltName={','.join(names)}"),
            *("-keyout", self.key, "-out", self.cert),
        )
        (self.directory / "tokens.csv").write_text(f"{self.admin_token},admin,1,system:masters\n")
        (self.directory / "audit-policy.json").write_text(json.dumps(AUDIT_POLICY))

    def _start(self, program, *flags):
        log = self.directory / f"{program}.log"
        self._processes[program] = Process([program, *flags], log)
        return self._processes[program]

    def _start_etcd(self):
        peer = f"http://127.0.0.1:{free_port()}"
        self._start(
            "etcd",
            f"--data-dir={self.directory}/etcd",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        )

    def start_api_server(self):
        self._start(
            "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            f"--secure-port={self.port}",
            f"--tls-cert-file={self.cert}",
            f"--tls-private-key-file={self.key}",
            f"--token-auth-file={self.directory}/tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self.cert}",
            f"--service-account-signing-key-file={self.key}",
            f"--audit-policy-file={self.directory}/audit-policy.json",
            f"--audit-log-path={self.directory}/audit.log",
            *self.network_flags,
            *self._flags,
        ).wait_until(lambda: answers(self.api.http, self.url + "/readyz"))

    def stop_api_server(self):
        self._processes.pop("kube-apiserver").stop()

    def restart_api_server(self):
        self.stop_api_server()
        self.start_api_server()

    def back_up_etcd(self):
        self._copy_while_stopped("etcd", "etcd-backup")

    def restore_etcd(self):
        """Takes the cluster back to back_up_etcd(), and so to an older revision."""
        self._copy_while_stopped("etcd-backup", "etcd")

    def _copy_while_stopped(self, source, target):
        self.stop_api_server()
        self._processes.pop("etcd").stop(signal.SIGTERM)
        shutil.rmtree(self.directory / target, ignore_errors=True)
        shutil.copytree(self.directory / source, self.directory / target)
        self._start_etcd()
        self.start_api_server()

    def start_controller_manager(self, controllers="garbagecollector"):
        require("kube-controller-manager")
        self._start(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={controllers}",
            f"--root-ca-file={self.cert}",
            "--leader-elect=false",
            "--secure-port=0",
        )

    def stop_controller_manager(self):
        self._processes.pop("kube-controller-manager").stop()

    def install_crds(self, *projects):
        """Installs the CRDs of some keys of CRDS and waits until they are served."""
        added = set()
        for project in projects:
            for file in CRDS[project]:
                (ours,) = load_yaml((OUR_CRDS / f"{file}.yaml").read_text())
                self.api.create(chosen_crd(ours))
                spec = ours["spec"]
                version = f"{spec['group']}/{spec['versions'][0]['name']}"
                added.add(Kind(version, spec["names"]["kind"]))
        eventually(lambda: all(answers(self.api.http, self.url + k.path()) for k in added), 30)
        self.kinds |= added

    def ensure_namespace(self, name):
        return self.api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})

    def token(self, namespace, service_account):
        path = SERVICE_ACCOUNT.path(namespace, service_account) + "/token"
        body = {"spec": {"expirationSeconds": 86400}}
        return self.api.request("POST", path, body).json()["status"]["token"]

    def write_kubeconfig(self, name, token, server=None):
        cluster = {
            "server": server or self.url,
            "certificate-authority": str(self.cert),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        path = self.directory / f"{name}.kubeconfig"
        path.write_text(yaml.safe_dump(config))
        path.chmod(0o600)
        return path

    def audit_mark(self):
        """The present end of the audit log, for audit(since=...)."""
        return (self.directory / "audit.log").stat().st_size

    def audit(self, since=0):
        """The audit events of service accounts' calls, one for each call."""
        with (self.directory / "audit.log").open("rb") as log:
            log.seek(since)
            events = [json.loads(line) for line in log if line.endswith(b"\n")]
        return [e for e in events if (e["stage"] == "ResponseStarted") == (e["verb"] == "watch")]
