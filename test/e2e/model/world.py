"""Two replicas behind a balancer, and rounds of jobs that each end at rest."""

import collections
import contextlib
import itertools
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.namespace import Namespace
from harness.submitter import Submitter
from harness.webhook import Webhook

from . import history
from .balancer import Balancer
from .chaos import Chaos
from .client import Client
from .link import Link

JOBS_AT_ONCE = 24
NAMESPACES = 6
STARTS_PER_ROUND = 500


class World(contextlib.ExitStack):
    """A context manager. `wrong` has a report for each broken rule.

    A subclass is one scheduler's. It gives its LAUNCHERS, the paths that are WATCHED and WRITTEN,
    and the methods live, check_rest, versions_of and describe.
    """

    FLAGS = ()

    def __init__(self, chart):
        super().__init__()
        self.chart, self.cluster = chart, chart.cluster
        self.seed = os.environ.get("MODEL_SEED") or "1"
        self.history, self.counts, self.wrong = history.History(), collections.Counter(), []
        self.chaos = [Chaos(self, self._random(f"chaos {n}")) for n in range(len(Chaos.TRACKS))]
        self._numbers = itertools.count()

    def _random(self, purpose):
        return random.Random(f"{self.seed} {purpose}")

    def start(self):
        self.admin = Client(self.cluster, self.cluster.api)
        self.submitter = Client(self.cluster, Submitter(self.cluster))
        self.links = [self.enter_context(Link(self.cluster)) for _ in range(2)]
        self.replicas = [
            self.enter_context(Webhook(self.chart, *self.FLAGS, proxy=each)) for each in self.links
        ]
        ports = [replica.port for replica in self.replicas]
        self.balancer = self.enter_context(Balancer(self.cluster, ports, self._random("balancer")))
        self.callback(self.chart.unregister)
        self.chart.register(self.balancer.url)

    def restart(self, index, unnoticed=0):
        """Kills a replica, which still gets reviews for `unnoticed` seconds, and starts it."""
        replica, ports = self.replicas[index], self.balancer.endpoints
        self.history.add(f"replica {index} is killed")
        replica.kill()
        time.sleep(unnoticed)
        self.balancer.endpoints = [port for port in ports if port != replica.port]
        replica.start()
        self.balancer.endpoints = ports
        self.history.add(f"replica {index} is ready")

    def writes_during(self, action):
        marks = [len(link.writes) for link in self.links]
        action()
        return [w for link, mark in zip(self.links, marks, strict=True) for w in link.writes[mark:]]

    def new_namespace(self):
        return Namespace(self.cluster)

    def run(self, usual_starts):
        """Runs rounds until enough jobs have started, and fails if a rule was broken."""
        starts = int(os.environ.get("MODEL_STARTS") or usual_starts)
        self.start()
        while (left := starts - self.counts["starts"]) > 0:
            self.run_round(min(left, STARTS_PER_ROUND))
            print(self.summary(), flush=True)
        if self.wrong:
            headlines = [report.partition("\n")[0] for report in self.wrong]
            pytest.fail("\n".join([self.summary(), *headlines]), pytrace=False)

    def run_round(self, starts):
        """Runs jobs under faults until that many have started, and then checks them at rest."""
        namespaces = [self.new_namespace() for _ in range(NAMESPACES)]
        jobs, calm = [], threading.Event()
        try:
            with ThreadPoolExecutor(JOBS_AT_ONCE + len(self.chaos)) as pool:
                faults = [
                    pool.submit(chaos.run, track, calm)
                    for chaos, track in zip(self.chaos, Chaos.TRACKS, strict=True)
                ]
                workers = [
                    pool.submit(self._work, namespaces, jobs, starts, calm)
                    for _ in range(JOBS_AT_ONCE)
                ]
                try:
                    for worker in workers:
                        worker.result()
                finally:
                    calm.set()
                for fault in faults:
                    fault.result()
            for job, problem in self.check_rest(jobs):
                self._fail(job, problem)
            for replica in self.replicas:
                replica.check()
        finally:
            for namespace in namespaces:
                namespace.clear()
        self.counts.update(
            jobs=len(jobs),
            starts=sum(job.starts for job in jobs),
            refusals=sum(job.refusals for job in jobs),
        )

    def _work(self, namespaces, jobs, starts, stop):
        while sum(job.starts for job in jobs) < starts and not stop.is_set():
            number = next(self._numbers)
            chance = self._random(f"job {number}")
            launcher = self.LAUNCHERS[number % len(self.LAUNCHERS)]
            job = launcher(self, chance.choice(namespaces), f"job{number:06}", chance)
            jobs.append(job)
            try:
                self.live(job)
            except history.Wrong as problem:
                job.went_wrong = True
                self._fail(job, problem)

    def _fail(self, job, problem):
        report = history.report(self, job, problem) if job else f"SEED={self.seed}: {problem}"
        self.wrong.append(report)
        print(report, end="\n\n", flush=True)

    def summary(self):
        counts = sum((chaos.counts for chaos in self.chaos), self.counts)
        return f"SEED={self.seed}: {len(self.wrong)} wrong in {dict(counts)}"
