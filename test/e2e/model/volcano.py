"""Volcano's part in one job: it keeps the group's phase and binds. Each start is checked here."""

import time

from harness import build, expect
from harness.api import GROUP

from .client import PATIENCE, unless_overtaken
from .history import Wrong, describe, version_of


def group_of(pod):
    return pod["metadata"].get("annotations", {}).get(build.GROUP_NAME)


def phase_of(group):
    return group.get("status", {}).get("phase") or "Pending"


class Volcano:
    def __init__(self, world, job):
        self.api, self.versions, self.job = world.admin, world.versions, job
        self.enqueued = None  # The group as it last passed the quota check.

    def _seen(self):
        return self.versions.latest(self.job.ns.name, self.job.group_name)

    def _allows(self, group):
        return group and group["spec"]["minMember"] <= len(self.job.members)

    def _set_phase(self, group, phase):
        change = {"metadata": {"resourceVersion": str(version_of(group))}}
        written = unless_overtaken(self.api.patch, group, change | {"status": {"phase": phase}})
        if written and phase == "Inqueue":
            self.enqueued = written
        return written

    def cycle(self):
        """Brings the phase up to date. A write that is overtaken is dropped, as Volcano's is."""
        group = self._seen()
        if not group:
            return
        phase, job = phase_of(group), self.job
        if self._allows(group) and job.bound:
            wanted = "Running"
        elif job.has_finished_pod and not job.members and group["spec"]["minMember"] == 1:
            wanted = "Completed"
        else:
            wanted = "Inqueue" if phase in ("Pending", "Inqueue") else "Pending"
        if wanted != phase:
            self._set_phase(group, wanted)

    def start(self):
        """Binds the run's first pod as soon as its group allows, and checks that group."""
        job, deadline = self.job, time.monotonic() + PATIENCE
        pod = job.members[0]
        while not (group := self._admit()):
            while not self._allows(self._seen()) and time.monotonic() < deadline:
                time.sleep(0.02)
            if time.monotonic() > deadline:
                raise Wrong(f"its group did not let it start in {PATIENCE} s")
        self.api.bind(pod, "big")
        job.bound = True
        job.starts += 1
        job.history.add(f"bound {pod['metadata']['name']} in {describe(group)}")
        self._check_every_moment(pod, group)
        self._check_enqueued(group)
        self._set_phase(group, "Running")

    def _admit(self):
        """The group, once it is past the quota check. Only Pending keeps Volcano from binding."""
        group = self.api.get(GROUP, self.job.group_name, self.job.ns.name)
        if not self._allows(group):
            return None
        return self._set_phase(group, "Inqueue") if phase_of(group) == "Pending" else group

    def _check_every_moment(self, pod, group):
        """Volcano could as well have bound the pod in any version since the pod was stored."""
        versions = self.versions.until(group)
        older = sum(version_of(each.obj) < version_of(pod) for each in versions)
        for each in reversed(versions[max(older - 1, 0) :]):
            if not each.deleted and self._allows(each.obj):
                self._check_asked(each.obj, "started" if each is versions[-1] else "could start")

    def _check_asked(self, group, verb):
        asks = self.job.acceptable
        if group["spec"]["queue"] not in [ask.queue for ask in asks]:
            raise Wrong(f"{verb} in the wrong queue: {describe(group)}, for {asks}")
        if expect.reserved(group) not in [self.job.size(ask) for ask in asks]:
            raise Wrong(f"{verb} with the wrong size: {describe(group)}, for {asks}")

    def _check_enqueued(self, group):
        if not self.job.group_is_managed:
            return
        checked = self.enqueued
        had = expect.reserved(checked) if checked else {}
        has_grown = any(value > had.get(name, 0) for name, value in expect.reserved(group).items())
        if has_grown or checked["spec"]["queue"] != group["spec"]["queue"]:
            raise Wrong(
                f"started past the quota check: {describe(group)}, "
                f"last enqueued as {checked and describe(checked)}"
            )
