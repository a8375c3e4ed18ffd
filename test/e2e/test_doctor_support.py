"""For the tests of `doctor`: runs it, runs the commands that it suggests, and gives it jobs."""

import json
import os
import subprocess

from harness import build, jobs
from harness.api import APPLICATION, GROUP, SERVICE_ACCOUNT, Kind
from harness.process import require
from harness.webhook import BINARY, SANITIZER_REPORT

RBAC = "rbac.authorization.k8s.io/v1"
PROTECTED = {"volcano.sh/preemptable": "false"}


class Doctor:
    """Examines one namespace, unless the arguments name another or all."""

    def __init__(self, ns, kubeconfig=None, env=None):
        self.ns, self.kubeconfig = ns, kubeconfig or ns.cluster.kubeconfig
        self.env = {**os.environ, **(env or {})}

    def run(self, *arguments):
        command = [BINARY, "doctor", "--kubeconfig", self.kubeconfig, "-n", self.ns.name]
        result = subprocess.run(
            [*command, *arguments],
            env=self.env,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        return result

    def findings(self, *arguments):
        result = self.run("-o", "json", *arguments)
        assert not result.stderr
        findings = json.loads(result.stdout)
        for finding in findings:
            assert list(finding) == ["check", "severity", "object", "message", "fix"]
            assert all(finding.values()), finding
        assert result.returncode == any(finding["severity"] != "info" for finding in findings)
        return findings

    def only(self, check, *words, arguments=()):
        """There is one finding. It is of this check, and has all these words."""
        findings = self.findings(*arguments)
        assert [finding["check"] for finding in findings] == [check], findings
        text = " ".join(findings[0].values())
        assert all(word in text for word in words), f"{text!r} lacks one of {words}"
        return findings[0]

    def one_of(self, check):
        """The only finding of this check, whatever others there are."""
        (finding,) = (finding for finding in self.findings() if finding["check"] == check)
        return finding

    def apply(self, finding):
        require("kubectl")
        fix = subprocess.run(
            ["sh", "-c", finding["fix"]], capture_output=True, text=True, check=False
        )
        assert fix.returncode == 0, f"{finding['fix']}\n{fix.stderr}"

    def cure(self, check, *words, arguments=()):
        """As only(), and once its fix has been run in a shell there is none."""
        self.apply(self.only(check, *words, arguments=arguments))
        assert self.findings(*arguments) == []


def kubeconfig_with(ns, rules, scope=""):
    """A user with only these rights: in its namespace, or with scope="Cluster" everywhere."""
    create = ns.api.create if scope else ns.create
    ns.create(build.resource(SERVICE_ACCOUNT, "user"))
    create(build.resource(Kind(RBAC, f"{scope}Role"), ns.name, rules=rules))
    binding = {
        "roleRef": {"kind": f"{scope}Role", "name": ns.name},
        "subjects": [{"kind": "ServiceAccount", "name": "user", "namespace": ns.name}],
    }
    create(build.resource(Kind(RBAC, f"{scope}RoleBinding"), ns.name, **binding))
    return ns.cluster.write_kubeconfig(ns.name, ns.cluster.token(ns.name, "user"))


def may_list(*resources):
    return [{"apiGroups": ["*"], "resources": list(resources), "verbs": ["list"]}]


def start_job(ns, app=None, executors=1, node="big", pods=None, **group):
    """An application whose group and pods are as they should be, but for what is given.

    With node=None its pods wait. `pods` are further details of both roles.
    """
    app = ns.create(app or build.application())
    jobs.set_state(ns, app, "RUNNING")
    name = f"spark-{app['metadata']['name']}-pg"
    right = {
        "queue": app["spec"]["batchSchedulerOptions"]["queue"],
        "minResources": {"cpu": "2", "memory": "2816Mi"},
        "phase": "Running" if node else "Inqueue",
    }
    ns.create(jobs.operator_group(app, **right | group))
    run = build.Run(ns.get(APPLICATION, app["metadata"]["name"]), "volcano")
    run.annotations[build.GROUP_NAME] = name
    run.group = ns.get(GROUP, name)
    details = {"nodeName": node, **(pods or {})}
    jobs.start(ns, run, annotations=PROTECTED, **details)
    for _ in range(executors if node else 0):
        ns.create(run.executor(run.pod, **details))
    return run
