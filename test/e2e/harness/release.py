"""A real Helm release, with the tests in the place of the kubelet and kube-proxy."""

import contextlib
import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import build
from .api import GROUP, WEBHOOK_CONFIGURATION, ApiError, Kind, answers, session
from .control_plane import load_yaml
from .process import REPO, Process, eventually, free_port, require
from .webhook import BINARY, SANITIZER_REPORT

DEPLOYMENT = Kind("apps/v1", "Deployment")
JOB = Kind("batch/v1", "Job")
SERVICE = Kind("v1", "Service")
CHART = REPO / "charts/spark-gang"
NO_SIGNAL = 0


def innermost(pid):
    """The program under any wrappers that run it, which is what a kubelet would signal."""
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            if f"\nPPid:\t{pid}\n".encode() in status.read_bytes():
                return innermost(int(status.parent.name))
    return pid


class Release:
    """Installs into `ns`, the Namespace where the test's jobs run too."""

    def __init__(self, ns, chart=CHART):
        require("helm")
        self.ns, self.cluster, self.chart = ns, ns.cluster, chart
        self.name = f"spark-gang-{ns.name}"
        port = free_port()
        self.values = {
            "listenAddress": "127.0.0.1",
            "ports": {"webhook": port, "health": free_port()},
            "service": {"port": port},
            "shutdownDelaySeconds": 0,
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.configuration():
            self.helm("uninstall", self.name, "--no-hooks")

    def helm(self, *arguments, check=True):
        where = [f"--kubeconfig={self.cluster.kubeconfig}", f"--namespace={self.ns.name}"]
        where.append(f"--kube-apiserver={self.cluster.url}")
        helm = subprocess.run(
            ["helm", *arguments, *where],
            input=json.dumps(self.values),
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert helm.returncode == 0 or not check, helm.stderr
        return helm

    def install(self, **values):
        self._deploy("install", values)
        self._point_service_at_loopback()

    def sync(self, **values):
        """Installs as Argo CD does, which applies what Helm renders without a cluster."""
        self.values = build.merge(self.values, values)
        flags = ["--values=-", "--skip-tests", "--kube-version=1.34.0"]
        objects = load_yaml(self.helm("template", self.name, self.chart, *flags).stdout)
        objects = [self.cluster.api.apply(obj, "argocd-controller") for obj in objects]
        self._point_service_at_loopback()
        return objects

    def _point_service_at_loopback(self):
        # The API server dials an ExternalName itself, and still verifies the Service's name.
        external = {"type": "ExternalName", "externalName": "127.0.0.1"}
        self.cluster.api.patch(self.ns.get(SERVICE, self.name), {"spec": external})

    def upgrade(self, *flags, **values):
        self._deploy("upgrade", values, *flags)

    def uninstall(self):
        """Returns what the chart's hand-back Job printed."""
        with ThreadPoolExecutor() as background:
            helm = background.submit(self.helm, "uninstall", self.name, "--timeout=60s")
            job = eventually(lambda: self.ns.get(JOB, f"{self.name}-handback"), 60)
            done = self._run_job(job)
            self._end_job(job, succeeded=done.returncode == 0)
            assert (done.returncode, done.stderr) == (0, ""), done
            helm.result()
        return done.stdout

    def fail_to_uninstall(self):
        """The hand-back Job fails without running, as when its image cannot be pulled."""
        with ThreadPoolExecutor() as background:
            arguments = ("uninstall", self.name, "--timeout=60s")
            helm = background.submit(self.helm, *arguments, check=False)
            job = eventually(lambda: self.ns.get(JOB, f"{self.name}-handback"), 60)
            self._end_job(job, succeeded=False)
            assert helm.result().returncode != 0

    def _run_job(self, job):
        pod = job["spec"]["template"]["spec"]
        token = self.cluster.token(self.ns.name, pod["serviceAccountName"])
        kubeconfig = self.cluster.write_kubeconfig(job["metadata"]["name"], token)
        return subprocess.run(
            [BINARY, *pod["containers"][0]["args"]],
            env={**os.environ, "KUBECONFIG": os.fspath(kubeconfig)},
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )

    def _end_job(self, job, succeeded):
        """Writes the status that the Job controller would."""
        created = job["metadata"]["creationTimestamp"]
        if succeeded:
            conditions = ("SuccessCriteriaMet", "Complete")
            status = {"succeeded": 1, "completionTime": created}
        else:
            conditions = ("FailureTarget", "Failed")
            status = {"failed": 1}
        status["conditions"] = [{"type": name, "status": "True"} for name in conditions]
        self.cluster.api.set_status(job, startTime=created, **status)

    def _deploy(self, verb, values, *flags):
        self.values = build.merge(self.values, values)
        self.helm(verb, self.name, self.chart, "--values=-", *flags)

    def configuration(self):
        return self.cluster.api.get(WEBHOOK_CONFIGURATION, self.name)

    def template(self):
        return self.ns.get(DEPLOYMENT, self.name)["spec"]["template"]

    def token(self):
        return self.cluster.token(self.ns.name, self.template()["spec"]["serviceAccountName"])

    def probe(self, kind):
        """Whether the Deployment's readinessProbe or livenessProbe passes."""
        (container,) = self.template()["spec"]["containers"]
        get = container[kind]["httpGet"]
        (port,) = (p["containerPort"] for p in container["ports"] if p["name"] == get["port"])
        return answers(session(), f"http://127.0.0.1:{port}{get['path']}")

    @contextlib.contextmanager
    def replica(self, *command, root=None):
        """Runs the command, by default the binary, with the stored Deployment's arguments.

        Volumes are laid out under `root`, and arguments that name their files follow them there.
        """
        (container,) = self.template()["spec"]["containers"]
        arguments = [a.replace("=/etc/", f"={root or ''}/etc/") for a in container["args"]]
        name = f"{self.name}-{self.values['ports']['webhook']}"
        kubeconfig = self.cluster.write_kubeconfig(name, self.token())
        log = self.cluster.directory / f"{name}.log"
        argv = [*(command or [BINARY]), *arguments]
        process = Process(argv, log, {"KUBECONFIG": os.fspath(kubeconfig)})
        try:
            process.wait_until(lambda: self.probe("readinessProbe"), 30)
            assert self.probe("livenessProbe")
            eventually(self._hooked)
            yield process
        finally:
            if process.running:
                os.kill(innermost(process.child.pid), signal.SIGTERM)
            status = process.stop(NO_SIGNAL)
            print(process.output()[-4000:])
        assert not SANITIZER_REPORT.search(process.output())
        assert status == 0

    def _hooked(self):
        """Whether the API server has taken up the hooks and their CA, and gets our answers."""
        try:
            pod = self.ns.create(build.Run(scheduler="volcano").driver(), dryRun="All")
        except ApiError as refusal:  # A cluster without Volcano has no queue for it.
            return 'queue "default"' in str(refusal)
        return build.GROUP_NAME in pod["metadata"].get("annotations", {})


def run_the_main_job(ns, name="spark-pi", executors=1, reserved=("2", "2816Mi")):
    """Submits a job, checks that it has its one right group, and returns its run and driver."""
    before = set(ns.groups())
    app = ns.create(build.application(name, executor={"instances": executors}))
    run = build.Run(app)
    driver = ns.create(run.driver())
    for pod in (driver, ns.create(run.executor(driver))):
        assert pod["metadata"]["annotations"][build.GROUP_NAME] == f"spark-{name}-pg"
        assert pod["spec"]["schedulerName"] == "volcano"
    assert set(ns.groups()) - before == {f"spark-{name}-pg"}
    spec = ns.get(GROUP, f"spark-{name}-pg")["spec"]
    assert spec["queue"] == "myqueue"
    expected = dict(zip(("cpu", "memory"), reserved, strict=True))
    assert build.amounts(spec["minResources"]) == build.amounts(expected)
    return run, driver
