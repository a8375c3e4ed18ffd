"""What happened to a job, for a failure's report."""

import datetime
import json
import time


class Wrong(AssertionError):
    """spark-gang broke a rule."""


class History:
    def __init__(self):
        self.entries = []

    def add(self, text):
        self.entries.append((time.time(), text))


def version_of(obj):
    """One etcd holds every kind, so the versions of pods and groups can be compared."""
    return int(obj["metadata"]["resourceVersion"])


def describe(group):
    spec, metadata = group["spec"], group["metadata"]
    return (
        f"{metadata['name']} v{version_of(group)} uid={metadata['uid'][:4]} "
        f"queue={spec.get('queue')} minMember={spec.get('minMember')} "
        f"minResources={spec.get('minResources')} phase={group.get('status', {}).get('phase')}"
    )


def _logged(replica, job):
    for line in replica.log.read_text(errors="replace").splitlines():
        if job.name in line or any(run_id in line for run_id in job.run_ids):
            record = json.loads(line)
            when = datetime.datetime.fromisoformat(record.pop("time").replace("Z", "+00:00"))
            # The log has whole seconds. At their end, a line never comes before its cause.
            yield when.timestamp() + 0.999, " ".join(str(value)[:240] for value in record.values())


def report(world, job, problem):
    """The job's steps, its objects' versions, the replicas' logs and the faults, in order."""
    entries = [(when, "job", text) for when, text in job.history.entries]
    entries += [
        (each.seen, "watch", ("deleted " if each.deleted else "") + world.describe(each.obj))
        for each in world.versions_of(job)
    ]
    for index, replica in enumerate(world.replicas):
        entries += [(when, f"replica {index}", text) for when, text in _logged(replica, job)]
    first, last = min(entries)[0] - 2, max(entries)[0]
    entries += [(at, "fault", text) for at, text in world.history.entries if first <= at <= last]
    lines = [f"SEED={world.seed}, {type(job).__name__} {job.ns.name}/{job.name}: {problem}"]
    entries.sort(key=lambda entry: entry[0])
    lines += [f"  {when - first:7.3f} {who:9} {text}" for when, who, text in entries]
    return "\n".join(lines)
