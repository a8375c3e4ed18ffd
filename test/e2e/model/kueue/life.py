"""The random order of one job's steps. It is left waiting, running, finished or deleted."""

import time

from ..client import PATIENCE
from ..history import Wrong


def live(job):
    random = job.random

    def pause():
        time.sleep(random.uniform(0, 0.6) ** 2)

    def meanwhile(count):
        steps = {job.add_executor: 3, job.add_executors: 2, job.lose_executor: 3, job.evict: 2}
        steps |= {job.run_kueue: 4, job.run_kubelet: 4, pause: 5}
        for step in random.choices(list(steps), list(steps.values()), k=count):
            step()

    def start():
        deadline = time.monotonic() + PATIENCE
        while not job.first_pod_runs():
            if time.monotonic() > deadline:
                raise Wrong(f"it was not let go in {PATIENCE} s")
            job.run_kueue()
            job.run_kubelet()
            time.sleep(0.05)
        job.starts += 1

    job.create()
    for runs_left in reversed(range(random.randint(1, 2))):
        job.submit()
        if random.random() < 0.85:
            start()
        meanwhile(random.randint(5, 36))
        if not runs_left and random.random() < 0.3:
            return
        job.end()
        meanwhile(random.randint(0, 3))
        if runs_left or random.random() < 0.5:
            job.make_way()
        else:
            job.delete_executors()
