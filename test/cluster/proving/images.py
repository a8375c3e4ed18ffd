"""Builds the images from what is on this machine, and pushes them. Nothing is pulled."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from harness.process import REPO
from stage.peers import spark_home

from .cluster import run

SPARK_SOURCES = Path(__file__).parents[1] / "spark"
JAR = "/opt/spark/jars/sum.jar"
# An emulated node takes seconds for every 10 MB, and the job needs only Spark's core.
UNUSED_JARS = re.compile(
    r"rocksdb|icu4j|breeze|spire|cats-|algebra|hive|derby|datanucleus|parquet|orc-|arrow|"
    r"scala-compiler|spark-(catalyst|connect|sql|mllib|streaming|graphx|pipelines|yarn)|"
    r".*-(osx|windows)-"
)


def _add_program(root, program, *libraries):
    """With the shared libraries of this machine that it loads."""
    for library in set(re.findall(r"(/\S+) \(0x", run("ldd", program, *libraries).stdout)):
        target = root / library.lstrip("/")
        if not Path(library).is_relative_to(root):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, target)


def _add_shell(root):
    (root / "bin").mkdir()
    shutil.copy(shutil.which("busybox"), root / "bin")
    _add_program(root, root / "bin/busybox")
    for name in ("sh", "cat", "rm", "sleep", "touch"):
        (root / "bin" / name).symlink_to("busybox")


def _archive_classes(root):
    """Has the JVM keep the classes of a rehearsal ready to map, which saves an emulated node
    minutes. It uses them only with the same class path, and jars of the same age."""
    spark = root / "opt/spark"
    jars = sorted(f"jars/{jar.name}" for jar in spark.glob("jars/*.jar"))
    for jar in jars:
        os.utime(spark / jar, (1, 1))  # An image keeps only whole seconds.
    (spark / "class-path").write_text(":".join(jars))
    java = [root / "opt/java/bin/java", f"@{SPARK_SOURCES}/options", "-cp", ":".join(jars)]
    with tempfile.NamedTemporaryFile() as classes:
        run(*java, f"-XX:DumpLoadedClassList={classes.name}", "Rehearsal", cwd=spark)
        run(*java, f"-XX:SharedClassListFile={classes.name}", "-Xshare:dump", cwd=spark)


def _add_spark(root):
    java, jars = root / "opt/java", root / "opt/spark/jars"
    modules = "java.se,jdk.unsupported,jdk.crypto.ec,jdk.security.auth,jdk.management,jdk.net"
    run("jlink", f"--add-modules={modules}", "--no-header-files", f"--output={java}")
    _add_program(root, java / "bin/java", java / "lib/server/libjvm.so", java / "lib/libzip.so")
    jars.mkdir(parents=True)
    for jar in spark_home().glob("jars/*.jar"):
        if not UNUSED_JARS.match(jar.name):
            shutil.copy(jar, jars)
    with tempfile.TemporaryDirectory() as classes:
        run("javac", "-proc:none", "-cp", f"{jars}/*", "-d", classes, *SPARK_SOURCES.glob("*.java"))
        run("jar", "--create", f"--file={root}{JAR}", "-C", classes, ".")
    _archive_classes(root)
    shutil.copy(SPARK_SOURCES / "start.sh", root)
    shutil.copy(SPARK_SOURCES / "options", root / "opt/spark")
    (root / "etc").mkdir()
    (root / "etc/passwd").write_text("spark:x:65532:65532::/tmp:/bin/sh\n")
    (root / "tmp").mkdir()
    for writable in ("tmp", "opt/spark"):
        (root / writable).chmod(0o1777)


def _push(image, root, *entry_point):
    container = run("buildah", "from", "scratch").stdout.strip()
    run("buildah", "copy", container, root, "/")
    command = ", ".join(f'"{word}"' for word in entry_point)
    settings = ["--user=65532:65532", "--env=PATH=/bin:/opt/java/bin", "--workingdir=/tmp"]
    run("buildah", "config", *settings, f"--entrypoint=[{command}]", container)
    run("buildah", "commit", "--rm", container, image)
    run("buildah", "push", image)
    return image


def push_pause(image):
    with tempfile.TemporaryDirectory() as directory:
        _add_shell(Path(directory))
        return _push(image, directory, "/bin/sleep", "1000000")


def push_spark(image):
    with tempfile.TemporaryDirectory() as directory:
        _add_shell(Path(directory))
        _add_spark(Path(directory))
        return _push(image, directory, "/start.sh")


def push_spark_gang(repository, tag):
    """As the manual says."""
    run("make", "-C", REPO, "push", f"IMAGE={repository}", f"TAG={tag}")


def push_old_release(image, binary):
    with tempfile.TemporaryDirectory() as directory:
        run(REPO / "scripts/rootfs.sh", binary, directory)
        return _push(image, directory, "/usr/bin/spark-gang")
