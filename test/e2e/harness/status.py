"""Runs `spark-gang jobs` and `spark-gang queues`."""

import json
import subprocess

from .webhook import BINARY, SANITIZER_REPORT


class Status:
    """`flags` say where the objects are, and go to every command."""

    def __init__(self, *flags):
        self.flags = flags

    def command(self, name, *arguments):
        return [BINARY, name, *self.flags, *arguments]

    def run(self, *arguments):
        result = subprocess.run(
            self.command(*arguments), capture_output=True, text=True, timeout=60, check=False
        )
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        return result

    def text(self, *arguments):
        result = self.run(*arguments)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    def jobs(self, *arguments):
        return self._by_name("jobs", *arguments)

    def queues(self, *arguments):
        return self._by_name("queues", *arguments)

    def _by_name(self, *arguments):
        listed = json.loads(self.text(*arguments, "-o", "json"))
        by_name = {each["name"]: each for each in listed}
        assert len(by_name) == len(listed), listed
        return by_name
