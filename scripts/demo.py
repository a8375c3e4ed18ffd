"""Serves examples/ without a cluster, posts the sample reviews with curl, and shows the outcome.
Then it runs `queues` and `jobs` on a made-up cluster.

Usage: demo.py BINARY CERTIFICATE-DIRECTORY
"""

import base64
import contextlib
import json
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sample_cluster

EXAMPLES = Path("examples")
RUN_PORT = 8443


def free_ports(count):
    with contextlib.ExitStack() as held:
        probes = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def curl(*arguments):
    return ["curl", "-sS", "--noproxy", "*", *map(str, arguments)]


def post_command(certs, port, review):
    body = ["-H", "Content-Type: application/json", "--data-binary", f"@{review}"]
    return curl("--cacert", certs / "ca.crt", *body, f"https://localhost:{port}/mutate")


@contextlib.contextmanager
def serving(binary, certs):
    """Yields the server's port, and its log as a file that is open for reading."""
    port, health_port = free_ports(2)
    flags = [f"--listen=127.0.0.1:{port}", f"--health-listen=127.0.0.1:{health_port}"]
    flags += [f"--tls-cert={certs}/tls.crt", f"--tls-key={certs}/tls.key"]
    with tempfile.NamedTemporaryFile() as output, open(output.name) as log:
        server = subprocess.Popen(
            [binary, "serve", f"--manifests={EXAMPLES}", *flags], stderr=output
        )
        try:
            deadline = time.monotonic() + 30
            ready = curl("--fail", f"http://127.0.0.1:{health_port}/readyz")
            while subprocess.run(ready, capture_output=True, check=False).returncode != 0:
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"demo: the server did not start:\n{log.read()}")
                time.sleep(0.05)
            yield port, log
        finally:
            server.terminate()
            server.wait()


def text(value):
    return value if isinstance(value, str) else json.dumps(value)


def show_response(response):
    if not response["allowed"]:
        print(f"  denied   {response['status']['message']}")
    elif "patch" not in response:
        print("  admitted unchanged")
    for step in json.loads(base64.b64decode(response.get("patch", "")) or "[]"):
        path = step["path"].replace("~1", "/").replace("~0", "~")
        value = f" = {text(step['value'])}" if "value" in step else ""
        print(f"  {step['op']:8} {path}{value}")
    for warning in response.get("warnings", []):
        print(f"  warning  {warning}")


def show_group_writes(log):
    for record in map(json.loads, log.readlines()):
        if "action" in record and "object" in record:
            print(f"  {record['action']:8} PodGroup {record['group']}")
            for field, value in json.loads(record["object"] or "{}").get("spec", {}).items():
                print(f"             {field}: {text(value)}")


def show_busy_cluster(binary, path):
    path.write_text(sample_cluster.manifest())
    print(f"Sample data: {path} is a made-up busy cluster.")
    print("Leave out --manifests to see your own.")
    for arguments in (["queues"], ["jobs", "-A"]):
        command = [binary, *arguments, "--manifests", str(path)]
        print(f"\n$ {shlex.join(command)}", flush=True)
        subprocess.run(command, check=True)


def main(binary, certs):
    reviews = sorted((EXAMPLES / "reviews").glob("*.json"))
    subprocess.run([binary, "certs", certs], check=True, stdout=subprocess.DEVNULL)
    print(f"\nServing {EXAMPLES}/ in place of a cluster. Writes are logged, not made.")
    with serving(binary, certs) as (port, log):
        for review in reviews:
            request = json.loads(review.read_text())["request"]
            print(f"\n{review}: {request['kind']['kind']} {request['namespace']}/{request['name']}")
            answer = subprocess.check_output([*post_command(certs, port, review), "--fail"])
            show_response(json.loads(answer)["response"])
            show_group_writes(log)
    print("\nTo try it yourself, leave `make run` running, and in another terminal:\n")
    print(f"  {shlex.join(post_command(certs, RUN_PORT, reviews[0]))}\n")
    show_busy_cluster(binary, certs.parent / "sample-cluster.json")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))
