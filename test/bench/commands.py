"""The commands that people wait for."""

import json

from harness import build, jobs
from measure import row, table, timed


def explain(cluster, _chart):
    model = jobs.recorded_application("operator")
    table("Applications", "explain", "explain -o json")
    for count in (1, 6000):
        path = cluster.directory / "applications.yaml"
        names = ({"metadata": {"name": f"app-{i}"}} for i in range(count))
        path.write_text("\n---\n".join(json.dumps(build.merge(model, n), indent=2) for n in names))
        row(count, timed("explain", path), timed("explain", "-o", "json", path))
