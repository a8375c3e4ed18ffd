"""Whether memory grows with time."""

import threading

import servers
from executors import executor_bodies
from harness import build
from harness.api import APPLICATION, GROUP, POD
from harness.process import eventually
from harness.submitter import Submitter
from measure import CONNECTIONS, row, table
from workload import Job


def soak(cluster, chart, laps=10, admissions=100000):
    """A million admissions, while jobs come and go."""
    api, body = Submitter(cluster), executor_bodies(cluster)["operator"]
    done, lives, failures = threading.Event(), [], []

    def churn():
        while not done.is_set():
            job = Job(api, f"soak-{len(lives)}").store_application().store_driver()
            job.store_executors(2)
            api.delete_all(POD, "default", labelSelector=f"{build.APP_ID}={job.run}")
            api.delete(job.stored)
            lives.append(job.name)

    threading.excepthook = failures.append
    with servers.spark_gang(chart) as ours:
        ours.webhook.register()
        thread = threading.Thread(target=churn)
        thread.start()
        table("Admissions", "Jobs come and gone", "RSS, MB")
        try:
            for lap in range(1, laps + 1):
                ours.load(body, CONNECTIONS, admissions)
                row(f"{lap * admissions:,}", len(lives), f"{ours.megabytes():.1f}")
        finally:
            done.set()
            thread.join()
        assert not failures, failures[0].exc_value
        eventually(lambda: len(api.list(GROUP, "default")) < len(api.list(APPLICATION, "default")))
        complaints = ours.webhook.log.read_text().count('"level":"warn"')
        errors = ours.webhook.metric("admission_requests_total", result="error")
        print(f"\nErrors: {errors:g}. Warnings in the log: {complaints}.")
