"""Lets a test put a process's wall clock forward, instead of waiting."""

import os
import subprocess

from .process import REPO, require


class Clock:
    """The wall clock of the processes that are given `env`."""

    def __init__(self, directory):
        require("cc")
        shim, self._shift = directory / "shift_clock.so", directory / "shift"
        source = REPO / "test/e2e/harness/shift_clock.c"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, source], check=True)
        self._shift.touch()
        self.env = {
            "LD_PRELOAD": str(shim),
            "CLOCK_SHIFT": str(self._shift),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }

    def run_ahead(self, seconds):
        os.truncate(self._shift, seconds)
