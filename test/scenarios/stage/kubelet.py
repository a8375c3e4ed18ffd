"""Runs the bound Spark pods of a namespace as local processes, as Spark's image would run them.

Each pod gets a directory that stands for its root. Its volumes are laid out there, and paths into
them are rewritten wherever the pod mentions one. Every pod has the address 127.0.0.1.
"""

import contextlib
import os
import re
import signal
import subprocess
import sys
import threading

from harness.api import CONFIG_MAP, POD

from .peers import spark_home
from .simulator import bound, live, role, unless_gone

POD_IP = "127.0.0.1"
# These JVMs live for seconds, which the optimising compiler would double.
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
# The executor's flags, and the variables from which the image's entry point fills them in.
EXECUTOR_FLAGS = {
    "--driver-url": "SPARK_DRIVER_URL",
    "--executor-id": "SPARK_EXECUTOR_ID",
    "--cores": "SPARK_EXECUTOR_CORES",
    "--app-id": "SPARK_APPLICATION_ID",
    "--hostname": "SPARK_EXECUTOR_POD_IP",
    "--resourceProfileId": "SPARK_RESOURCE_PROFILE_ID",
    "--podName": "SPARK_EXECUTOR_POD_NAME",
}


class Container:
    """The Spark container of one pod. Sidecars are not run."""

    def __init__(self, ns, pod, root):
        self.ns, self.pod, self.root = ns, pod, root
        name = f"spark-kubernetes-{role(pod)}"
        (self.spec,) = (each for each in pod["spec"]["containers"] if each["name"] == name)
        volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
        self.mounts = {m["mountPath"]: volumes[m["name"]] for m in self.spec["volumeMounts"]}
        self.log = root / "log"
        self.process = None

    def _local(self, text):
        """The text, with each path into a volume moved under the pod's directory."""
        longest_first = sorted(self.mounts, key=len, reverse=True)
        return re.sub("|".join(map(re.escape, longest_first)), rf"{self.root}\g<0>", text)

    def mount_volumes(self):
        """False while a ConfigMap is missing: spark-submit creates the driver's after the pod."""
        for path, volume in self.mounts.items():
            directory = self.root / path.lstrip("/")
            directory.mkdir(parents=True, exist_ok=True)
            if source := volume.get("configMap"):
                if not (config_map := self.ns.get(CONFIG_MAP, source["name"])):
                    return False
                files = {item["key"]: item["path"] for item in source.get("items", [])}
                for key, text in config_map.get("data", {}).items():
                    (directory / files.get(key, key)).write_text(self._local(text))
        return True

    def _value_of(self, variable):
        if "valueFrom" not in variable:
            return self._local(variable.get("value", ""))
        fields = {"status.podIP": POD_IP, "metadata.name": self.pod["metadata"]["name"]}
        return fields[variable["valueFrom"]["fieldRef"]["fieldPath"]]

    def _environment(self):
        return {
            **{variable["name"]: self._value_of(variable) for variable in self.spec["env"]},
            "PATH": os.environ["PATH"],
            "HOME": str(self.root),
            "SPARK_HOME": str(spark_home()),
            "SPARK_DIST_CLASSPATH": os.environ.get("SPARK_DIST_CLASSPATH", ""),
            "SPARK_LOCAL_IP": POD_IP,
            "SPARK_SUBMIT_OPTS": " ".join(QUICK_JVM),
            "PYSPARK_PYTHON": sys.executable,
        }

    def _driver_command(self):
        cluster, token = self.ns.cluster, self.root / "token"
        token.write_text(cluster.token(self.ns.name, self.pod["spec"]["serviceAccountName"]))
        conf = {
            # There is no DNS for the driver's Service, and all pods share one set of ports.
            "spark.driver.bindAddress": POD_IP,
            "spark.driver.host": POD_IP,
            "spark.driver.port": 0,
            "spark.driver.blockManager.port": 0,
            "spark.ui.enabled": "false",
            # What a pod finds by itself.
            "spark.kubernetes.driver.master": cluster.url,
            "spark.kubernetes.authenticate.driver.mounted.caCertFile": cluster.cert,
            "spark.kubernetes.authenticate.driver.mounted.oauthTokenFile": token,
            # With an old etcd Spark's watch of its executors fails, and it has only this to go by.
            "spark.kubernetes.executor.apiPollingInterval": "3s",
        }
        flags = [word for key, value in conf.items() for word in ("--conf", f"{key}={value}")]
        arguments = [self._local(word) for word in self.spec["args"][1:]]
        return [spark_home() / "bin/spark-submit", *flags, "--deploy-mode", "client", *arguments]

    @staticmethod
    def _executor_command(env):
        # Spark lists these variables in the order in which it wants the options.
        options = [value for name, value in env.items() if name.startswith("SPARK_JAVA_OPT_")]
        classpath = f"{env['SPARK_CONF_DIR']}:{spark_home()}/jars/*:{env['SPARK_DIST_CLASSPATH']}"
        return [
            *("java", *QUICK_JVM, *options, f"-Xmx{env['SPARK_EXECUTOR_MEMORY']}"),
            *("-cp", classpath, "org.apache.spark.scheduler.cluster.k8s.KubernetesExecutorBackend"),
            *(word for flag, name in EXECUTOR_FLAGS.items() for word in (flag, env[name])),
        ]

    def start(self):
        env = self._environment()
        argv = self._driver_command() if role(self.pod) == "driver" else self._executor_command(env)
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                argv,
                env=env,
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._report("Running", {"running": {}})

    def report_if_ended(self):
        if (code := self.process.poll()) is not None:
            state = {"running": None, "terminated": {"exitCode": code}}
            self._report("Failed" if code else "Succeeded", state)

    def _report(self, phase, state):
        status = {"name": self.spec["name"], "image": self.spec["image"], "state": state}
        details = {"phase": phase, "podIP": POD_IP, "containerStatuses": [status]}
        unless_gone(self.ns.api.set_status, self.pod, **details)

    def kill(self):
        """Also ends what the process has started, such as Python's workers."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Kubelet:
    """A context manager. The site's simulator goes on following pods, but starts none."""

    def __init__(self, site, directory):
        site.simulator.pulling_images = True
        self.ns, self.directory = site.ns, directory
        self._running = {}  # UID: Container
        self._stopping, self._error = threading.Event(), None
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()
        for container in self._running.values():
            container.kill()
        for log in sorted(self.directory.glob("*/log")):
            print(f"{log}:\n{log.read_text(errors='replace')[-4000:]}")
        if self._error:
            raise RuntimeError("the kubelet failed") from self._error

    def _run(self):
        try:
            while not self._stopping.wait(0.5):
                self._sync()
        except Exception as error:
            self._error = error

    def _sync(self):
        stored = self.ns.api.list(POD, self.ns.name)
        pods = {pod["metadata"]["uid"]: pod for pod in stored if bound(pod) and live(pod)}
        for uid in self._running.keys() - pods.keys():
            self._running.pop(uid).kill()
        for uid, pod in pods.items():
            if uid in self._running:
                self._running[uid].report_if_ended()
                continue
            container = Container(self.ns, pod, self.directory / pod["metadata"]["name"])
            if container.mount_volumes():
                self._running[uid] = container
                container.start()
