"""SIGTERM loses no request."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

from harness import expect, jobs
from harness.build import Run, application
from harness.chart import Chart
from harness.jobs import APP_GROUP
from harness.process import eventually


def test_a_terminating_replica_is_unready_but_answers_for_the_delay(serve, ns):
    webhook = serve("--shutdown-delay=1h")
    run = jobs.launch(ns, application())
    webhook.process.child.send_signal(signal.SIGTERM)
    eventually(lambda: not webhook.ready())
    assert webhook.healthy()
    expect.member(ns.create(run.executor(run.pod)), APP_GROUP)
    expect.member(jobs.launch(ns, application("late")).pod, "spark-late-pg")
    webhook.kill()


def test_a_terminating_replica_exits_after_the_delay(serve):
    webhook = serve("--shutdown-delay=1s", register=False)
    started = time.monotonic()
    assert webhook.process.stop(signal.SIGTERM) == 0
    assert time.monotonic() - started >= 1


def test_a_request_in_flight_is_answered_before_the_exit(serve, ns, proxy):
    webhook = serve(proxy=proxy, chart=Chart(ns.cluster, {"webhook": {"timeoutSeconds": 30}}))
    # With the application in the cache, the review would soon stop waiting for the read.
    proxy.mute_watches("sparkoperator.k8s.io/.*/sparkapplications")
    run = Run(ns.create(application()))
    read = proxy.inject("^GET .*/sparkapplications/", hold=True)
    with ThreadPoolExecutor() as pool:
        driver = pool.submit(ns.create, run.driver())
        eventually(lambda: read.hits)
        assert webhook.metric("admissions_waiting") == 1
        webhook.process.child.send_signal(signal.SIGTERM)
        eventually(lambda: not webhook.ready())
        read.release()
        expect.member(driver.result(), APP_GROUP)
    expect.one_group(ns, APP_GROUP)
    assert webhook.process.child.wait(30) == 0


def test_an_api_server_that_never_answers_does_not_hold_up_the_exit(serve, proxy):
    stall = proxy.inject("", hold=True)
    webhook = serve(proxy=proxy, wait=False, register=False)
    eventually(lambda: stall.hits)
    assert webhook.process.stop(signal.SIGTERM, timeout=20) == 0
