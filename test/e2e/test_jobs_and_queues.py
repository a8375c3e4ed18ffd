"""What `jobs` and `queues` print, from saved objects."""

import re

import pytest
from harness import build, expect, jobs
from harness.saved import unschedulable

NO_QUOTA = {"QuotaReserved": False}
ADMITTED = {"QuotaReserved": True, "Admitted": True}
VIEWS = [("jobs", "-n", "default"), ("jobs", "-A"), ("queues",)]


def names(listed):
    return [job["name"] for job in listed]


def places(status, *arguments):
    return {name: job.get("place") for name, job in status.jobs(*arguments).items()}


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.fixture
def busy(saved):
    """In "q" a job of another namespace runs, and three wait. The oldest is that namespace's."""
    saved.namespace, saved.minutes = "rival", 9
    saved.running(wants=2)
    saved.volcano("oldest", phase="Pending")
    saved.namespace, saved.minutes = "default", 7
    saved.volcano("older", phase="Pending")
    saved.minutes = 5
    saved.volcano("new", phase="Pending")
    return saved


def test_the_table_of_jobs(busy):
    busy.application("done", state="COMPLETED")
    status = busy.look()
    reason = 'queue "q" has 1 of its 4 cpu free, and the job needs 2'
    assert rows(status.text("jobs", "-n", "default")) == [
        "NAME QUEUE STATE AGE EXECUTORS RESERVES",
        "new q Waiting #3 5m 0/1 (2 cpu, 2816Mi)",
        reason,
        "older q Waiting #2 7m 0/1 (2 cpu, 2816Mi)",
        reason,
        "",
        "1 more has ended; --all shows them.",
    ]
    assert "rival holder q Running 9m 2/2 3 cpu, 4224Mi" in rows(status.text("jobs", "-A"))
    assert list(status.jobs("--all", "-n", "default")) == ["done", "new", "older"]
    assert status.text("jobs", "-n", "empty") == "No Spark job is under way in namespace empty.\n"


def test_a_story_names_those_who_hold_the_queue(busy):
    story = rows(busy.look().text("jobs", "-A", "new"))
    assert "State Waiting, number 3 in its queue's line" in story
    assert "Held by rival/holder (Running, 9m): 3 cpu, 4224Mi" in story


def test_priority_goes_before_age(busy):
    busy.minutes = 1
    busy.volcano("urgent", phase="Pending", priority=10)
    line = {"holder": None, "urgent": 1, "oldest": 2, "older": 3, "new": 4}
    assert places(busy.look(), "-A") == line


def test_a_job_by_any_of_its_names(saved):
    saved.running("other", wants=1)
    run = saved.running("job", wants=1)
    plain = saved.start(jobs.plain_run("q"))
    status = saved.look()
    for name in ("job", "job-driver", run.id):
        assert list(status.jobs(name)) == ["job"]
    assert list(status.jobs(plain.id)) == [plain.pod["metadata"]["name"]]


@pytest.mark.parametrize("command", ["jobs", "queues"])
def test_what_does_not_exist(saved, command):
    status = saved.look()
    for arguments in (["mistyped"], ["-o", "mistyped"], ["--manifests", saved.file / "mistyped"]):
        result = status.run(command, *arguments)
        assert (result.returncode, result.stdout) == (2, "")
        assert "mistyped" in result.stderr


def test_a_queues_jobs_and_its_line(busy):
    queue = busy.look().queues()["q"]
    assert names(queue["holding"]) == ["holder"]
    assert names(queue["waiting"]) == ["oldest", "older", "new"]
    assert build.amounts(queue["used"]) == build.amounts(queue["reserved"]) == expect.pods(3)


def test_parents_sum_their_children(saved):
    saved.queue("parent", capability={"cpu": "20"})
    saved.queue("a", parent="parent", capability={"cpu": "10"}, deserved={"cpu": "8"})
    saved.queue("b", parent="parent")
    saved.volcano("half", "a", "Running", 4, driver="Running", executors=["Running"])
    saved.running("whole", "b", wants=2)
    status = saved.look()
    queues = status.queues("parent")
    sums = [(k, q["parent"], q["used"]["cpu"], q["reserved"]["cpu"]) for k, q in queues.items()]
    assert sums == [
        ("parent", None, "5", "8"),
        ("a", "parent", "2", "5"),
        ("b", "parent", "3", "3"),
    ]
    assert queues["b"]["limit"]["cpu"] == "20"
    text = status.text("queues")
    assert "a [####======......|...] cpu 2 5 8 10" in rows(text)
    assert re.findall(r"^( *\w+) +\[", text, re.MULTILINE) == ["parent", "  a", "  b", "q"]


def test_a_long_line_is_summarised(busy):
    for i in range(5):
        busy.volcano(f"more-{i}", phase="Pending")
    status = busy.look()
    assert "waits 5 more" in rows(status.text("queues"))
    assert status.text("queues", "--all").count("waits ") == 8


def test_kueues_queues(saved):
    saved.cluster_queue("pool", reserved="4", cohortName="all")
    saved.gated("holder", ADMITTED, wants=3, driver="Running")
    saved.gated("second", NO_QUOTA)
    saved.namespace, saved.minutes = "rival", 9
    saved.local_queue("pool")
    saved.gated("first", NO_QUOTA)
    status = saved.look()
    pool = status.queues()["pool"]
    assert (pool["scheduler"], pool["parent"]) == ("Kueue", "cohort/all")
    assert [pool[key]["cpu"] for key in ("used", "reserved", "share")] == ["1", "4", "4"]
    assert (names(pool["holding"]), names(pool["waiting"])) == (["holder"], ["first", "second"])
    assert places(status, "-n", "default") == {"holder": None, "second": 2}


def test_yunikorns_queues_as_far_as_pods_tell(saved):
    saved.yunikorn("holder", driver="Running", executors=["Running"])
    saved.yunikorn("next")
    queue = saved.look().queues()["root.a"]
    assert (queue["scheduler"], queue.get("problem")) == ("YuniKorn", None)
    assert build.amounts(queue["used"]) == expect.pods(2)
    assert (names(queue["holding"]), names(queue["waiting"])) == (["holder"], ["next"])


@pytest.mark.parametrize("view", [*VIEWS, ("jobs", "j" * 63), ("queues", "q" * 200)], ids=range(5))
def test_long_names_fit_100_columns(saved, view):
    saved.queue("q" * 200, capability={"cpu": "4"})
    for saved.namespace in ("default", "n" * 63):
        saved.running("h" * 63, "q" * 200, wants=1)
        saved.volcano("j" * 63, "q" * 200, "Pending")
    assert max(map(len, saved.look().text(*view).splitlines())) <= 100


def test_wide_cuts_nothing(saved):
    message = "no room " * 30 + "at all"
    saved.volcano("j" * 63, status=unschedulable(message))
    status = saved.look()
    assert message not in status.text("jobs")
    assert all(whole in status.text("jobs", "-o", "wide") for whole in ("j" * 63, message))


@pytest.mark.parametrize("view", [*VIEWS, ("jobs", "job")], ids=" ".join)
def test_users_text_is_inert(saved, view):
    text = "x\x1b[2J\n\u009b\u202e%s"
    saved.yunikorn(queue=text, status=unschedulable(text))
    status = saved.look()
    for output in ("text", "wide"):
        printed = status.text(*view, "-o", output)
        assert "x\\x1b[2J" in printed
        assert printed.replace("\n", "").isprintable(), ascii(printed)
    assert status.text(*view, "-o", "json").isascii()
    assert status.jobs()["job"]["queue"] == text
