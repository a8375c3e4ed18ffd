"""Kills, latency and errors. Each method is one episode, which undoes itself."""

import collections
import contextlib
import time

FAILURES = [{"status": 500}, {"status": 503}, {"status": 429}, {"drop": True}, {"lose_reply": True}]


class Chaos:
    def __init__(self, world, random):
        self.world, self.random = world, random
        self.counts = collections.Counter()

    def run(self, episodes, until):
        """Goes through the episodes in random order, again and again, until the Event is set."""
        while True:
            for episode in self.random.sample(episodes, len(episodes)):
                if until.wait(self.random.uniform(0.2, 1.5)):
                    return
                self.counts[episode.__name__] += 1
                episode(self)

    def _on_links(self, what, condition):
        """Keeps one link, or both, in a condition for a second or two."""
        chosen = self.random.choice([[0], [1], [0, 1], [0, 1]])
        seconds = self.random.uniform(1, 2)
        self.world.history.add(f"replicas {chosen}, for {seconds:.1f} s: {what}")
        with contextlib.ExitStack() as conditions:
            for index in chosen:
                conditions.enter_context(condition(self.world.links[index]))
            time.sleep(seconds)

    def fail_writes(self):
        pattern = f"^(POST|PUT|PATCH|DELETE) .*{self.random.choice(self.world.WRITTEN)}"
        how = self.random.choice(FAILURES)
        self._on_links(f"{pattern!r} fails, {how}", lambda link: link.failing(pattern, **how))

    def fail_calls(self):
        pattern = self.random.choice(["^GET ", "^GET .*/pods", "^GET .*/sparkapp", "."])
        how = {**self.random.choice(FAILURES), "times": self.random.choice([3, 10, 100])}
        self._on_links(f"{pattern!r} fails, {how}", lambda link: link.failing(pattern, **how))

    def slow_calls(self):
        most = self.random.choice([0.05, 0.3, 1])
        self._on_links(f"calls wait up to {most} s", lambda link: link.slow(most))

    def delay_watches(self):
        pattern = self.random.choice(self.world.WATCHED)
        self._on_links(f"watches of {pattern!r} lag", lambda link: link.lagging(pattern))

    def end_watches(self):
        index, pattern = self.random.randrange(2), self.random.choice(self.world.WATCHED)
        expired = self.random.random() < 0.5
        self.world.history.add(f"replica {index}: watches of {pattern!r} end, {expired=}")
        self.world.links[index].end_watches(pattern, expired)

    def kill(self):
        self.world.restart(self.random.randrange(2), unnoticed=self.random.uniform(0, 0.5))

    # One thread for each, so that different faults overlap.
    TRACKS = (
        (fail_writes, fail_writes, fail_calls),
        (slow_calls, delay_watches, end_watches, kill),
    )
