"""The jobs of a seed. One second stands for about a minute of a real cluster."""

import random
from typing import NamedTuple

from stage.job import Job

QUEUES = ("etl", "bi")


class Kind(NamedTuple):
    name: str
    count: int
    executors: tuple[int, int]  # the least and the most
    seconds: tuple[float, float]  # how long it runs with all of them
    dynamic: bool = False


KINDS = (
    Kind("small", 30, (1, 3), (2, 4)),
    Kind("large", 14, (5, 8), (3, 5)),
    Kind("dynamic", 16, (3, 6), (2, 4), dynamic=True),
)


class Submission(NamedTuple):
    job: Job
    by_operator: bool
    at: float  # seconds after the first


def backlog(seed, gap):
    """In the order of their submission, `gap` seconds apart."""
    chance, drawn = random.Random(seed), []
    for kind in KINDS:
        for number in range(kind.count):
            executors = chance.randint(*kind.executors)
            job = Job(
                executors,
                dynamic=kind.dynamic,
                work=round(executors * chance.uniform(*kind.seconds), 1),
                name=f"{kind.name}-{number}",
                queue=chance.choice(QUEUES),
            )
            drawn.append((job, number % 2 == 0))
    chance.shuffle(drawn)
    return [Submission(*each, place * gap) for place, each in enumerate(drawn)]
