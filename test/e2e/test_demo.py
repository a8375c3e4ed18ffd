"""The demo's sample cluster, and the pages that quote what the commands print for it."""

import re
import shlex
import subprocess
import sys

import pytest
from harness.process import REPO
from harness.webhook import BINARY

EXAMPLE = re.compile(r"^\$ spark-gang (.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)
TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:]{8}Z")


def output_of(*command, stdin=None):
    done = subprocess.run(
        command, input=stdin, cwd=REPO, capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def examples_in(page):
    """Each command's arguments, and the output that the page shows for it."""
    examples = EXAMPLE.findall((REPO / page).read_text())
    assert examples
    return examples


@pytest.mark.parametrize("page", ["README.md", "docs/jobs.md"])
def test_a_page_shows_what_the_commands_print(page):
    for arguments, shown in examples_in(page):
        cluster = output_of(sys.executable, "scripts/sample_cluster.py")
        printed = output_of(BINARY, *shlex.split(arguments), "--manifests=-", stdin=cluster)
        assert TIMESTAMP.sub("", shown) == TIMESTAMP.sub("", printed), arguments


def test_the_demo_ends_with_the_readmes_output_and_calls_it_a_sample(tmp_path):
    demo = output_of(sys.executable, "scripts/demo.py", BINARY, tmp_path / "certs")
    before, *outputs = re.split(r"\n\$ .*\n", demo)
    assert "Sample data" in before
    assert outputs == [shown for _, shown in examples_in("README.md")]
