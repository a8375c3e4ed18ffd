"""A job of real spark-submit starts in time although its settings never reach spark-gang."""

import socket

import pytest
from harness import build, expect
from harness.api import CONFIG_MAP, WEBHOOK_CONFIGURATION
from stage.clusters import EMPTY
from stage.comparison import assert_runs_to_its_end
from stage.job import QUEUE
from stage.launchers import real_submit
from stage.simulator import bound
from stage.site import until
from stage.timeline import Timeline

HOOK = "settings.spark-gang.internal"
START_SECONDS = 10


def settings_reviews(webhook):
    return webhook.metric("admission_requests_total", hook="settings")


def reaches(site, webhook):
    """Whether the API server sends it a driver's settings."""
    owner = build.owner(build.merge(build.pod("probe"), {"metadata": {"uid": "probe"}}))
    data = {"spark.properties": "spark.kubernetes.scheduler.name=volcano"}
    probe = build.resource(CONFIG_MAP, "spark-drv-probe-conf-map", owners=[owner], data=data)
    before = settings_reviews(webhook)
    site.ns.create(probe, dryRun="All")
    return settings_reviews(webhook) > before


def start_with_hook_at(site, port):
    """Points the settings hook at another port, with the chart's own timeout. None removes it."""
    webhook = site.start_spark_gang()
    assert reaches(site, webhook)
    rendered = webhook.chart.one(WEBHOOK_CONFIGURATION.kind)
    stored = site.api.reread(rendered)
    hooks = [hook for hook in stored["webhooks"] if hook["name"] != HOOK]
    if port:
        (hook,) = (hook for hook in rendered["webhooks"] if hook["name"] == HOOK)
        hooks.append(hook | {"clientConfig": {"url": f"https://127.0.0.1:{port}/mutate"}})
    site.api.patch(stored, {"webhooks": hooks})
    until(lambda: not reaches(site, webhook))
    return webhook


def refused(site):
    closed = site.enter_context(socket.socket())
    closed.bind(("127.0.0.1", 0))
    return start_with_hook_at(site, closed.getsockname()[1])


def silent(site):
    listener = site.enter_context(socket.create_server(("127.0.0.1", 0)))
    return start_with_hook_at(site, listener.getsockname()[1])


def unregistered(site):
    """As on a cluster that has no matchConditions."""
    return start_with_hook_at(site, None)


def turned_off(site):
    return site.start_spark_gang("--read-settings=false", values={"readSettings": False})


def running(pod):
    return pod["status"]["phase"] == "Running"


@pytest.mark.parametrize("start", [refused, silent, unregistered, turned_off])
def test_the_job_starts_with_one_executor_reserved(site, start):
    EMPTY.set_up(site)
    webhook = start(site)
    reviews = settings_reviews(webhook)
    timeline = site.enter_context(Timeline(site.ns))
    real_submit(site, EMPTY.job)
    driver = until(lambda: site.simulator.history_of("job"))[0]

    seconds = until(lambda: timeline.seconds_until(driver, running))
    print(f"{start.__name__}: the driver ran after {seconds:.2f} s")
    assert seconds < START_SECONDS
    name = driver["metadata"]["annotations"][build.GROUP_NAME]
    group = timeline.group_at(timeline.first(driver, bound), name)
    expect.group_is(group, QUEUE, expect.pods(2), driver)
    until(lambda: "ExecutorsUnknown" in [event["reason"] for event in site.ns.events()])
    assert_runs_to_its_end(site, EMPTY.job)
    assert settings_reviews(webhook) == reviews
