"""Volcano's part in one job: it keeps the group's phase and binds. Each start is checked here."""

import contextlib
import threading
import time

from harness import build, expect
from harness.api import GROUP

from .client import PATIENCE, unless_overtaken
from .history import Wrong, describe, version_of

REFUSAL = {"phase": "Pending", "conditions": [{"type": "Unschedulable", "status": "True"}]}


def group_of(pod):
    return pod["metadata"].get("annotations", {}).get(build.GROUP_NAME)


def phase_of(group):
    return group.get("status", {}).get("phase") or "Pending"


class FullQueue:
    """A queue with room for two or three jobs, and Volcano's check of its capability."""

    CPU = 14

    def __init__(self, ns, versions):
        self.name = ns.queue("full", capability={"cpu": str(self.CPU)})
        self.lock, self._versions, self._enqueued = threading.Lock(), versions, {}

    def _holds(self, written):
        seen = self._versions.of(*self._key(written))[-1:]
        is_newer = seen and version_of(seen[0].obj) > version_of(written)
        if is_newer and seen[0].deleted:
            return 0
        group = seen[0].obj if is_newer else written
        is_in = group["spec"]["queue"] == self.name and phase_of(group) in ("Inqueue", "Running")
        return expect.reserved(group).get("cpu", 0) if is_in else 0

    @staticmethod
    def _key(group):
        return group["metadata"]["namespace"], group["metadata"]["name"]

    def has_room_for(self, group):
        others = [each for key, each in self._enqueued.items() if key != self._key(group)]
        cpu = expect.reserved(group).get("cpu", 0)
        return not cpu or sum(map(self._holds, others)) + cpu <= self.CPU

    def enter(self, group):
        self._enqueued[self._key(group)] = group


class Volcano:
    def __init__(self, world, job):
        self.api, self.versions, self.job = world.admin, world.versions, job
        self.full_queue, self.has_refused = world.full_queue, False
        self.enqueued = None  # The group as it last passed the quota check.

    def _seen(self):
        return self.versions.latest(self.job.ns.name, self.job.group_name)

    def _allows(self, group):
        return group and group["spec"]["minMember"] <= len(self.job.members)

    def _write(self, group, status):
        change = {"metadata": {"resourceVersion": str(version_of(group))}, "status": status}
        return unless_overtaken(self.api.patch, group, change)

    def _set_phase(self, group, phase):
        if phase != "Inqueue":
            return self._write(group, {"phase": phase})
        is_limited = group["spec"]["queue"] == self.full_queue.name
        with self.full_queue.lock if is_limited else contextlib.nullcontext():
            if is_limited and not self.full_queue.has_room_for(group):
                self.has_refused = True
                self._write(group, REFUSAL)
                return None
            written = self._write(group, {"phase": phase, "conditions": None})
            if written and is_limited:
                self.full_queue.enter(written)
        self.enqueued = written or self.enqueued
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
            time.sleep(0.2 if self.has_refused else 0)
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

    def _sizes(self, ask):
        """Only where room is short may a job start with less, and with nothing only if refused."""
        if ask.queue != self.full_queue.name:
            return [self.job.size(ask)]
        parts = [self.job.size(ask._replace(executors=n + 1)) for n in range(ask.executors)]
        return [*parts, {}] if self.has_refused else parts

    def _check_asked(self, group, verb):
        asks = self.job.acceptable
        if group["spec"]["queue"] not in [ask.queue for ask in asks]:
            raise Wrong(f"{verb} in the wrong queue: {describe(group)}, for {asks}")
        if expect.reserved(group) not in [size for ask in asks for size in self._sizes(ask)]:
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
