"""The lists of flags in the manual, which `make docs` writes from the program."""

import re
import shutil
import subprocess
import sys

import pytest
import yaml
from harness.process import REPO
from harness.webhook import BINARY

DOCS = REPO / "docs"


@pytest.fixture(scope="module")
def serve_help():
    return subprocess.check_output([BINARY, "serve", "--help"], text=True)


@pytest.mark.parametrize("page", ["spark-gang.1", "settings.md"])
def test_the_committed_flags_are_the_programs(page, tmp_path):
    copy = shutil.copytree(DOCS, tmp_path / "docs")
    committed = (DOCS / page).read_text()
    assert "as not preemptable" in committed
    # Spoiling the copy shows that the flags are really written again.
    (copy / page).write_text(committed.replace("as not preemptable", "stale"))
    subprocess.run([sys.executable, REPO / "scripts/manual.py", BINARY, copy], check=True)
    assert (copy / page).read_text() == committed, f"docs/{page} is stale; run `make docs`"


def test_each_chart_value_that_a_flag_names_exists(serve_help):
    values = yaml.safe_load((REPO / "charts/spark-gang/values.yaml").read_text())
    named = ", ".join(re.findall(r"Chart value: (.*)", serve_help)).split(", ")
    for name in named:
        level = values
        for key in name.split("."):
            assert key in level, f"the chart has no value {name}"
            level = level[key]


def test_each_link_of_the_settings_page_leads_to_a_heading():
    links = re.findall(r"\]\(([\w.-]*)#?([\w-]*)\)", (DOCS / "settings.md").read_text())
    assert links
    for page, anchor in links:
        headings = re.findall(r"^#+ (.*)", (DOCS / (page or "settings.md")).read_text(), re.M)
        anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
        assert anchor in ["", *anchors], f"docs/{page} has no heading for #{anchor}"


def test_each_helm_command_of_the_manual_waits_for_the_new_replicas():
    """Until they are ready, a job would meet the old ones, with the old settings."""
    text = "".join(page.read_text() for page in [REPO / "README.md", *DOCS.glob("*.md")])
    commands = re.findall(r"^helm (?:install|upgrade) .*", text.replace("\\\n", ""), re.M)
    assert commands
    assert [command for command in commands if "--wait" not in command] == []
