"""The world of jobs on Volcano."""

from harness.api import GROUP

from . import history, launchers, life, rest
from .versions import Versions
from .volcano import FullQueue, Volcano
from .world import World


class VolcanoWorld(World):
    FLAGS = ("--max-wait=2s",)  # So that jobs in the full queue also start with less.
    LAUNCHERS = launchers.LAUNCHERS
    WATCHED = ("/pods", "/podgroups", "/sparkapplications", "")
    WRITTEN = ("/podgroups",)

    describe = staticmethod(history.describe)
    check_rest = rest.check

    def start(self):
        super().start()
        self.versions = self.enter_context(Versions(self.admin, GROUP))
        owner = self.new_namespace()
        self.callback(owner.clear)
        self.full_queue = FullQueue(owner, self.versions)

    def live(self, job):
        life.live(job, Volcano(self, job))
        labels = [each.obj["metadata"].get("labels", {}) for each in self.versions_of(job)]
        self.counts["waited"] += any(each.get("spark-gang/holding") == "line" for each in labels)

    def versions_of(self, job):
        return [each for name in job.group_names for each in self.versions.of(job.ns.name, name)]
