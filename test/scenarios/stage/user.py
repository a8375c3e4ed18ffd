"""Someone who asks `jobs`, `queues` and `doctor` about a Site's namespace."""

import json
import subprocess

from harness.api import SERVICE_ACCOUNT
from harness.webhook import BINARY, SANITIZER_REPORT
from test_doctor_command import may_list, user_with
from test_doctor_support import Doctor

WIDTH = 100


class User:
    """With every right, unless it is given another kubeconfig."""

    def __init__(self, site, kubeconfig=None):
        self.doctor = Doctor(site.ns, kubeconfig)

    @classmethod
    def tenant(cls, site, *resources, everywhere=None):
        """A service account that may list `resources` in this namespace only."""
        if everywhere:
            user_with(site.ns, may_list(*everywhere), "Cluster")
            # The next call creates the account again, and both bindings know it by name.
            site.api.delete(site.ns.get(SERVICE_ACCOUNT, "user"))
        return cls(site, user_with(site.ns, may_list(*resources) if resources else []).kubeconfig)

    def run(self, command, *arguments):
        scope = [] if "-A" in arguments else ["-n", self.doctor.ns.name]
        argv = [BINARY, command, "--kubeconfig", self.doctor.kubeconfig, *scope, *arguments]
        result = subprocess.run(argv, capture_output=True, text=True, timeout=60, check=False)
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        return result

    def _output(self, *arguments):
        result = self.run(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def read(self, *arguments):
        """The text of `jobs` or `queues` on one line. It is printed as it came, and must fit."""
        text = self._output(*arguments)
        print(f"\n$ spark-gang {' '.join(arguments)}\n{text}")
        assert max(map(len, text.splitlines())) <= WIDTH
        return " ".join(text.split())

    def _by_name(self, *arguments):
        return {each["name"]: each for each in json.loads(self._output(*arguments, "-o", "json"))}

    def jobs(self):
        return self._by_name("jobs")

    def queues(self, *arguments):
        return self._by_name("queues", *arguments)
