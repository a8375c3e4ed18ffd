"""The world of jobs on Volcano."""

from harness.api import GROUP

from . import history, launchers, life, rest
from .versions import Versions
from .volcano import Volcano
from .world import World


class VolcanoWorld(World):
    LAUNCHERS = launchers.LAUNCHERS
    WATCHED = ("/pods", "/podgroups", "/sparkapplications", "")
    WRITTEN = ("/podgroups",)

    describe = staticmethod(history.describe)
    check_rest = rest.check

    def start(self):
        super().start()
        self.versions = self.enter_context(Versions(self.admin, GROUP))

    def live(self, job):
        life.live(job, Volcano(self, job))

    def versions_of(self, job):
        return [each for name in job.group_names for each in self.versions.of(job.ns.name, name)]
