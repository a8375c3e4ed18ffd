"""The figures of a trial's record, and their table."""

import itertools
import math
import statistics
from typing import NamedTuple


class Figures(NamedTuple):
    """A time is infinite if what it waits for never happened."""

    jobs: int
    finished: int
    seconds: float  # until the last job had finished
    median_wait: float  # from a job's submission to its first running executor
    worst_wait: float
    median_life: float  # from its submission to its end
    executor_share: float  # of the cluster's cpu, until the last pod started or ended
    most_driver_share: float
    lag: float  # the length of the simulator's turn, averaged over time

    @classmethod
    def of(cls, record):
        jobs, use, cpu = record["jobs"].values(), record["use"], record["cpu"]
        waits, lives = (
            [job.get(step, math.inf) - job["submitted"] for job in jobs]
            for step in ("executor", "finished")
        )
        cpu_seconds = sum(
            executors * (end - start)
            for (start, _, executors), (end, *_) in itertools.pairwise(use)
        )
        turns = [end - start for start, end in itertools.pairwise(record["turns"])]
        return cls(
            jobs=len(jobs),
            finished=sum("finished" in job for job in jobs),
            seconds=max(job.get("finished", math.inf) for job in jobs),
            median_wait=statistics.median(waits),
            worst_wait=max(waits),
            median_life=statistics.median(lives),
            executor_share=cpu_seconds and cpu_seconds / (cpu * use[-1][0]),
            most_driver_share=max(drivers for _, drivers, _ in use) / cpu,
            lag=sum(turn * turn for turn in turns) / sum(turns),
        )

    @property
    def deadlocked(self):
        return self.finished < self.jobs


def _time(seconds):
    return f"{seconds:.1f} s" if math.isfinite(seconds) else "Never"


COLUMNS = {
    "Jobs finished": lambda f: f"{f.finished} of {f.jobs}",
    "All finished after": lambda f: "Deadlock" if f.deadlocked else _time(f.seconds),
    "Median wait": lambda f: _time(f.median_wait),
    "Worst wait": lambda f: _time(f.worst_wait),
    "Median time to a job's end": lambda f: _time(f.median_life),
    "Executors' share": lambda f: f"{f.executor_share:.0%}",
    "Drivers' share at most": lambda f: f"{f.most_driver_share:.0%}",
    "Lag": lambda f: f"{f.lag:.2f} s",
}


def title(setup):
    return {"without": "Without", "by-hand": "Without, tuned by hand"}.get(setup, setup)


def table(results):
    """In Markdown. `results` has the Figures of each scheduler and setup."""
    rows = [["Scheduler", "Setup", *COLUMNS], ["---"] * (2 + len(COLUMNS))]
    for scheduler, setups in results.items():
        for setup, figures in setups.items():
            rows.append([scheduler, title(setup), *(cell(figures) for cell in COLUMNS.values())])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
