"""Runs a backlog on one cluster, and records what becomes of it."""

import time
from concurrent.futures import ThreadPoolExecutor

from setups import MAX_WAIT_SECONDS
from stage.simulator import job_of, live

# Longer than any clock of spark-gang's, which could still free a job.
DEADLOCK_SECONDS = MAX_WAIT_SECONDS + 5


class Recorder:
    """Looks at the pods at each turn of the simulator. Times are in seconds from its creation."""

    def __init__(self, cluster, submissions):
        self._cluster, self._simulator = cluster, cluster.site.simulator
        self._submissions = {each.job.name: each for each in submissions}
        self.jobs = {each.job.name: {"submitted": each.at} for each in submissions}
        self.use = [(0, 0, 0)]  # (time, cpu of drivers, cpu of executors), at each change
        self.turns = [0]  # long gaps between these show that the machine was too busy
        self._start = time.monotonic()
        self._simulator.on_tick.append(self._look)

    def now(self):
        return round(time.monotonic() - self._start, 2)

    def _running(self, role):
        """The job of each running pod of that role."""
        pods = filter(live, self._simulator.seen(role))
        names = (job_of(pod) for pod in pods if pod["status"]["phase"] == "Running")
        return [self._submissions[name].job for name in names]

    def _look(self):
        now, drivers, executors = self.now(), self._running("driver"), self._running("executor")
        self.turns.append(now)
        for step, jobs in (("driver", drivers), ("executor", executors)):
            for job in jobs:
                self.jobs[job.name].setdefault(step, now)
        use = sum(job.driver_cores for job in drivers), sum(job.cores for job in executors)
        if use != self.use[-1][1:]:
            self.use.append((now, *use))
        for name in self._simulator.finished:
            if "finished" not in self.jobs[name]:
                self.jobs[name]["finished"] = now
                submission = self._submissions[name]
                self._cluster.clean_up(submission.job, submission.by_operator)

    def is_over(self):
        if all("finished" in job for job in self.jobs.values()):
            return True
        changed_at, _, executor_cpu = self.use[-1]
        return not executor_cpu and self.now() - changed_at > DEADLOCK_SECONDS


def run(cluster, submissions):
    """Returns the record, once every job has finished or nothing has moved for a while."""
    recorder = Recorder(cluster, submissions)
    # The operator's launcher waits for Volcano, which must not delay the next submission.
    with ThreadPoolExecutor(len(submissions)) as pool:
        launches = []
        for job, by_operator, at in submissions:
            time.sleep(max(at - recorder.now(), 0))
            launches.append(pool.submit(cluster.submit, job, by_operator))
    for launch in launches:
        launch.result()
    while not recorder.is_over():
        cluster.site.simulator.check()
        time.sleep(0.2)
    cluster.site.simulator.stop()
    return {"cpu": cluster.cpu, "jobs": recorder.jobs, "use": recorder.use, "turns": recorder.turns}
