"""From a configuration that does not reclaim, the command that `doctor` prints is all it takes."""

import pytest
import yaml
from stage import launchers, siblings
from stage.siblings import NODES, ONE_SHORT, WHOLE
from stage.simulator import Pods
from stage.site import settles, until
from test_doctor_cluster import CONFIG_KEY, DEPLOYMENT, LOOKS_RIGHT, store_scheduler
from test_doctor_support import Doctor

STARTS = {
    "stock": lambda volcano: volcano.stock_configuration(),
    "looks-right": lambda _: yaml.safe_load(LOOKS_RIGHT),
}


def follow_doctor(site, nodes, configuration):
    """No kubelet mounts the ConfigMap, so the scheduler is started again with what it holds."""
    siblings.set_up_queues(site, nodes, configuration)
    site.callback(site.api.delete_all, DEPLOYMENT, site.ns.name)
    stored = store_scheduler(site.ns, f"v{site.volcano.release}", yaml.safe_dump(configuration))
    doctor = Doctor(site.ns)
    doctor.apply(doctor.one_of("reclaim-config"))
    assert doctor.findings() == []
    site.stop_volcano()
    site.start_volcano(yaml.safe_load(site.api.reread(stored)["data"][CONFIG_KEY]))
    site.start_spark_gang()


def run(site, name, executors=7):
    launchers.kubeflow(site, siblings.job(name, executors))
    until(lambda: site.pods(name) == [Pods(1, executors)])


@pytest.mark.parametrize("nodes", NODES)
@pytest.mark.parametrize("start", STARTS)
def test_b_takes_its_share_and_a_gets_it_back(site, start, nodes, pytestconfig):
    follow_doctor(site, nodes, STARTS[start](site.volcano))
    for number in range(pytestconfig.getoption("runs")):
        a, b = f"a{number}", f"b{number}"
        run(site, a)
        launchers.kubeflow(site, siblings.job(b))
        settles(lambda a=a, b=b: site.pods(a, b), [ONE_SHORT, WHOLE])
        site.simulator.finish(b)
        until(lambda a=a: site.pods(a) == [WHOLE])
        site.simulator.finish(a)
        until(lambda: not site.ns.groups())
        siblings.assert_no_harm(site)


def test_a_waiting_executor_does_not_preempt_its_own_job(site):
    """With the repair's other changes alone, conformance would offer it the job's executors."""
    configuration = yaml.safe_load(LOOKS_RIGHT)
    configuration["tiers"][0]["plugins"][0]["enablePreemptable"] = False
    follow_doctor(site, "roomy", configuration)
    launchers.kubeflow(site, siblings.job("a", 12, resources=None))
    settles(lambda: site.pods("a"), [Pods(1, 9, pending=3)])
    assert not site.simulator.evictions
