"""What must hold once the jobs and the faults have stopped."""

import time

from harness import expect
from harness.api import GROUP, POD

from .client import PATIENCE
from .history import describe
from .volcano import group_of, phase_of

QUIET = 1.5  # Seconds without a write that count as rest.


def _problems_of(job, groups, pods):
    for member in job.members:
        name = member["metadata"]["name"]
        if group_of(pods[name]) not in groups:
            yield f"live pod {name} names {group_of(pods[name])}, which does not exist"

    for group in (groups[name] for name in job.group_names if name in groups):
        is_in_use = job.members and group["metadata"]["name"] == job.group_name
        # Spark's group stays with its finished driver, and Volcano counts nothing for it.
        is_sparks = not job.group_is_managed and any(
            group_of(pod) == group["metadata"]["name"] for pod in job.finished
        )
        if not is_in_use and not is_sparks and not job.users_group and expect.reserved(group):
            yield f"quota is held without a live job: {describe(group)}"
        if is_in_use and (problem := _problem_in_use(job, group)):
            yield f"{problem}: {describe(group)}, for {job.acceptable}"

    if made := job.users_group:
        group = groups.get(made["metadata"]["name"])
        if not group or _users_part(group) != _users_part(made):
            yield f"the user's group has become {group}"


def _problem_in_use(job, group):
    asks = job.acceptable[-1:] if job.follows_changes and not job.bound else job.acceptable
    if group["spec"]["minMember"] != 1:
        return "a live job is held"
    if group["spec"]["queue"] not in [ask.queue for ask in asks]:
        return "a live job is in the wrong queue"
    if not expect.reserved(group):
        return f"a live job reserves nothing in phase {phase_of(group)}"
    if not job.bound and expect.reserved(group) not in [job.size(ask) for ask in asks]:
        return "a waiting job has the wrong size"
    return None


def _users_part(group):
    keys = ("uid", "labels", "annotations", "ownerReferences")
    return group["spec"], [group["metadata"].get(key) for key in keys]


def _problems(world, jobs):
    stored = {
        ns: [
            {obj["metadata"]["name"]: obj for obj in world.admin.list(kind, ns.name)}
            for kind in (GROUP, POD)
        ]
        for ns in {job.ns for job in jobs}
    }
    known = {name for job in jobs for name in job.group_names}
    strays = [each for groups, _ in stored.values() for each in groups if each not in known]
    return [(None, f"group {name} is no job's") for name in strays] + [
        (job, problem)
        for job in jobs
        if not job.went_wrong
        for problem in _problems_of(job, *stored[job.ns])
    ]


def _blame(jobs, writes, what):
    """Pairs each write with its job, where its path names one."""
    owners = {name: job for job in jobs for name in job.group_names}
    return [(owners.get(write.rpartition("/")[2]), f"{what}: {write}") for write in set(writes)]


def check(world, jobs):
    """Waits for rest, and returns each (job or None, problem) that is left."""
    deadline = time.monotonic() + PATIENCE
    while True:
        writes = world.writes_during(lambda: time.sleep(QUIET))
        problems = _problems(world, jobs) + _blame(jobs, writes, "still writing")
        if not problems or time.monotonic() > deadline:
            break

    # A new replica looks at every job. It may only delete an empty group that was due for that.
    writes = world.writes_during(lambda: (world.restart(0), time.sleep(QUIET)))
    changes = [write for write in writes if "/podgroups" in write and "DELETE " not in write]
    problems = problems or _problems(world, jobs) + _blame(jobs, changes, "written at rest")

    to_users = [write for link in world.links for write in link.writes if "/team-" in write]
    return problems + _blame(jobs, to_users, "a user's group was written to")
