"""Kueue's webhook configuration may have any name, so it may be called before ours or after."""

import pytest
from harness import build, kueue
from harness.chart import Chart
from harness.later_webhook import later_webhook
from kueue_jobs import MANAGED, application, as_kueue_marks_it, labelled
from test_chart import refusal
from test_unmarked_pods import reviews


def as_in_a_default_queue(pod):
    """Kueue's webhook labels the pod, and adds its marks to any gates that the pod has."""
    marked = as_kueue_marks_it(labelled(pod))
    marked["spec"]["schedulingGates"] += pod["spec"].get("schedulingGates", [])
    return marked


def is_ours_alone(pod):
    return (
        pod["spec"]["schedulingGates"] == [{"name": kueue.GATE}]
        and MANAGED not in pod["metadata"]["labels"]
        and not pod["metadata"].get("finalizers")
    )


@pytest.mark.parametrize("policy", ["Fail", "Ignore"])
def test_a_pod_is_ours_whenever_kueue_marks_it(serve, ns, policy):
    values = {"kueue": {"enabled": True}, "webhook": {"failurePolicy": policy}}
    webhook = serve("--kueue", chart=Chart(ns.cluster, values))
    pods = [
        build.Run().driver(),
        build.Run().executor(),
        build.Run(labels=kueue.ASKS).driver(),
        build.Run(ns.create(application())).driver(),
    ]
    for pod in pods:
        count, stored = reviews(webhook, ns, as_in_a_default_queue(pod))
        assert count == 1 and is_ours_alone(stored), stored
    with later_webhook(ns, as_in_a_default_queue):
        for pod in pods:
            count, stored = reviews(webhook, ns, pod)
            assert count == 2 and is_ours_alone(stored), stored


def test_whatever_our_name_an_outage_refuses_only_jobs_that_ask(serve, ns):
    chart = Chart(ns.cluster, {"kueue": {"enabled": True}}, release="a")
    serve("--kueue", chart=chart).stop()
    assert "pods.spark-gang.internal" in refusal(ns, build.Run(labels=kueue.ASKS).driver())
    assert not refusal(ns, build.Run().driver())


def test_a_plain_driver_is_not_sent_where_no_default_queue_can_claim_it(serve, ns):
    values = {"kueue": {"enabled": True, "defaultQueueNamespaces": ["elsewhere"]}}
    webhook = serve("--kueue", chart=Chart(ns.cluster, values))
    assert reviews(webhook, ns, build.Run().driver())[0] == 0
