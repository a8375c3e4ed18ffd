"""A cluster as its administrator sees it, through kubectl and helm."""

import json
import os
import subprocess
from dataclasses import dataclass

from harness.process import eventually

PATIENCE = int(os.environ.get("PATIENCE", "600"))


def until(check):
    __tracebackhide__ = True
    return eventually(check, PATIENCE, longest_pause=5)


def run(*argv, stdin=None, env=None, cwd=None, check=True):
    __tracebackhide__ = True
    done = subprocess.run(
        [str(word) for word in argv],
        input=stdin,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0 or not check, f"{done.args}:\n{done.stdout}{done.stderr}"
    return done


@dataclass
class Cluster:
    """Every command names the context, so that none can reach the current one."""

    context: str
    registry: str
    kubeconfig: str = ""  # Empty is where kubectl looks.
    enforces_network_policies: bool = False  # False where that is not known.

    def kubectl(self, *arguments, **options):
        where = [f"--kubeconfig={self.kubeconfig}", f"--context={self.context}"]
        return run("kubectl", *where, *arguments, **options)

    def helm(self, *arguments, **options):
        where = [f"--kubeconfig={self.kubeconfig}", f"--kube-context={self.context}"]
        return run("helm", *where, *arguments, **options)

    def apply(self, obj, *flags):
        done = self.kubectl("apply", "-f-", "-ojson", *flags, stdin=json.dumps(obj))
        return json.loads(done.stdout)

    def delete(self, obj):
        flags = ["--ignore-not-found", f"--timeout={PATIENCE}s"]
        self.kubectl("delete", "-f-", *flags, stdin=json.dumps(obj))

    def list(self, resource, *flags):
        return json.loads(self.kubectl("get", resource, "-ojson", *flags).stdout)["items"]

    def serves(self, resource):
        return self.kubectl("get", "crd", resource, check=False).returncode == 0
