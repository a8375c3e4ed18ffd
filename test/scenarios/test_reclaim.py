"""Queue B takes its share back from queue A, under the documented configuration and other modes
than the default, which test_shares.py covers."""

import pytest
from harness.api import QUEUE
from stage import siblings
from stage.driver import MAX_PENDING
from stage.siblings import NODES, NOT_STARTED, ONE_SHORT, WHOLE
from stage.simulator import Pods
from stage.site import settles, until

ELASTIC = {"spark-gang/reservation": "elastic"}


@pytest.mark.parametrize("nodes", NODES)
def test_b_takes_its_share_and_a_gets_it_back(site, nodes, pytestconfig):
    siblings.set_up(site, nodes)
    site.start_spark_gang("--reservation=elastic")
    for number in range(pytestconfig.getoption("runs")):
        reclaim_once(site, f"a{number}", f"b{number}")


def reclaim_once(site, a, b):
    siblings.run(site, a)
    siblings.submit(site, b)
    settles(lambda: site.pods(a, b), [ONE_SHORT, WHOLE])
    site.simulator.finish(b)
    until(lambda: site.pods(a) == [WHOLE])
    site.simulator.finish(a)
    until(lambda: not site.ns.groups())

    siblings.assert_no_harm(site)
    # gangreclaim takes all that A holds above its share, and A then wins one executor back.
    evicted = [eviction for eviction in site.simulator.evictions if eviction.job == a]
    assert len(evicted) == (2 if site.volcano.has_gangreclaim else 1)


def test_a_full_reservation_is_kept_until_its_queue_turns_elastic(site):
    siblings.set_up(site)
    site.start_spark_gang("--reservation=full")
    siblings.run(site, "a")
    siblings.submit(site, "b")
    settles(lambda: site.pods("a", "b"), [WHOLE, NOT_STARTED])
    assert not site.simulator.evictions

    site.api.patch(site.api.get(QUEUE, "a"), {"metadata": {"annotations": ELASTIC}})
    settles(lambda: site.pods("a", "b"), [ONE_SHORT, WHOLE])
    siblings.assert_no_harm(site)


def test_one_application_can_be_elastic(site):
    siblings.set_up(site)
    site.start_spark_gang("--reservation=full")
    siblings.run(site, "a", annotations=ELASTIC)
    siblings.submit(site, "b")
    settles(lambda: site.pods("a", "b"), [ONE_SHORT, WHOLE])
    siblings.assert_no_harm(site)


@pytest.mark.parametrize("protect", [True, False], ids=["protected", "unprotected"])
def test_a_driver_is_spared_even_when_nothing_else_can_go(site, protect):
    siblings.set_up(site)
    site.start_spark_gang("--reservation=elastic", f"--protect-drivers={str(protect).lower()}")
    siblings.run(site, "a", executor={"annotations": {"volcano.sh/preemptable": "false"}})
    siblings.submit(site, "b")
    settles(lambda: site.pods("a", "b"), [WHOLE, ONE_SHORT] if protect else [Pods(), WHOLE])
    roles = [eviction.role for eviction in site.simulator.evictions]
    assert roles == ([] if protect else ["driver"])


def ask_all_at_once(site, name, executors):
    """Otherwise a scheduling cycle may, by chance, see only the first few executors."""
    site.simulator.pulling_images = True
    siblings.submit(site, name, executors)
    until(lambda: site.pods(name) == [Pods(drivers=1)])
    site.stop_volcano()
    site.simulator.pulling_images = False
    until(lambda: site.pods(name) == [Pods(drivers=1, pending=executors)])
    site.start_volcano(site.volcano.documented_configuration())


@pytest.mark.parametrize("nodes", NODES)
def test_a_job_that_wants_more_than_its_queue_deserves(site, nodes):
    """gangreclaim weighs all pending pods together, so it does nothing for this job."""
    siblings.set_up(site, nodes)
    site.start_spark_gang("--reservation=elastic")
    siblings.run(site, "a")
    ask_all_at_once(site, "b", executors=12)
    if site.volcano.reclaim_ignores_quota and nodes == "roomy":
        settles(lambda: site.pods("a", "b"), [WHOLE, Pods(1, 6, pending=6)])
    else:
        settles(lambda: site.pods("a", "b"), [Pods(1, 5, pending=2), Pods(1, 8, pending=4)])
    siblings.assert_no_harm(site)


def test_such_a_job_gets_its_share_by_asking_for_one_executor_at_a_time(site):
    siblings.set_up(site)
    site.start_spark_gang("--reservation=elastic")
    siblings.run(site, "a")
    siblings.submit(site, "b", executors=12, sparkConf={MAX_PENDING: "1"})
    settles(lambda: site.pods("a", "b"), [Pods(1, 5, pending=2), Pods(1, 8, pending=1)])
    siblings.assert_no_harm(site)
