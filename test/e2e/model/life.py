"""The random order of one job's steps. It is left waiting, running, finished or deleted."""

import time


def live(job, volcano):
    """Raises Wrong at the first broken rule."""
    random = job.random

    def meanwhile(*steps):
        """Takes each step with its chance, in any order, and at times lets others catch up."""
        steps += ((0.25, volcano.cycle), (0.4, lambda: time.sleep(random.uniform(0, 0.7) ** 2)))
        for chance, step in random.sample(steps, len(steps)):
            if random.random() < chance:
                step()

    job.create()
    for runs_left in reversed(range(random.randint(1, 6))):
        job.prepare()
        meanwhile((0.15, job.change))
        if not runs_left and random.random() < 0.05:
            return job.delete()

        job.submit()
        binds_at_once = random.random() < 0.4
        if binds_at_once:
            volcano.start()
        job.submitted()
        if not binds_at_once:
            meanwhile((0.3, job.change), (0 if job.has_driver else 0.3, job.add_executor))
            if random.random() < 0.88:
                volcano.start()

        if job.bound:
            meanwhile((0.15, job.change), (0.3, job.add_executor))
            if random.random() < 0.65:
                job.finish()
                meanwhile((0.2, job.change))
        if runs_left:
            job.make_way()
            meanwhile((0.7, job.change))
    # Others wait for the room of a job in the full queue.
    if random.random() < 0.4 or volcano.full_queue.name in [ask.queue for ask in job.acceptable]:
        job.delete()
    volcano.cycle()
