"""A node in a virtual machine. It needs neither KVM nor a container engine on this one."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from pathlib import Path

from harness.process import Process

from .cluster import run

ADDRESSES = {
    "HOST4": "10.200.0.1",
    "HOST6": "fd00:200::1",
    "NODE4": "10.200.0.2",
    "NODE6": "fd00:200::2",
    "PODS4": "10.244.0.0/24",
    "PODS6": "fd00:244::/64",
}
RELEASE = "bookworm"
PACKAGES = (
    "linux-image-cloud-amd64,kmod,mount,iproute2,iptables,conntrack,"
    "containerd,runc,containernetworking-plugins,docker-registry"
)
INIT = "#!/bin/sh\nmount -o ro /dev/vdb /mnt && exec /mnt/start.sh\n"
START = Path(__file__).parents[1] / "node/start.sh"


def pack(directory, disk, size):
    run("mke2fs", "-q", "-t", "ext4", "-d", directory, disk, size)


def system():
    """The directory with the guest's disk, kernel and initrd, and a registry. It is kept in TOOLS."""
    digest = hashlib.sha256((RELEASE + PACKAGES + INIT).encode()).hexdigest()[:8]
    kept = Path(os.environ["TOOLS"]) / f"node-{digest}"
    if not kept.exists():
        with tempfile.TemporaryDirectory(dir=kept.parent) as scratch:
            root, result = Path(scratch, "root"), Path(scratch, "result")
            run("mmdebstrap", "--variant=apt", f"--include={PACKAGES}", RELEASE, root)
            (root / "start").write_text(INIT)
            (root / "start").chmod(0o755)
            result.mkdir()
            for name in ("vmlinuz", "initrd.img", "usr/bin/docker-registry"):
                shutil.copy(root / name, result)
            pack(root, result / "disk", "8G")
            result.rename(kept)
    return kept


def connect():
    """Gives this process's network namespace a link to the guest, which gets all other traffic."""
    run("ip", "tuntap", "add", "guest", "mode", "tap")
    run("ip", "link", "set", "guest", "up")
    run("ip", "address", "add", ADDRESSES["HOST4"] + "/24", "dev", "guest")
    run("ip", "address", "add", ADDRESSES["HOST6"] + "/64", "dev", "guest", "nodad")
    for node in (ADDRESSES["NODE4"], ADDRESSES["NODE6"]):
        run("ip", "route", "add", "default", "via", node)


@contextlib.contextmanager
def running(directory, files, pause_image):
    """`files` maps names on the guest's second disk to files here. Its first disk is not changed."""
    (directory / "files").mkdir()
    for name, path in {"start.sh": START, **files}.items():
        shutil.copy(path, directory / "files" / name)
    pack(directory / "files", directory / "files.disk", "1G")
    settings = [f"{name}={value}" for name, value in {**ADDRESSES, "PAUSE": pause_image}.items()]
    kernel = "root=/dev/vda rw init=/start console=ttyS0 quiet net.ifnames=0 mitigations=off"
    argv = [
        *("qemu-system-x86_64", "-nodefaults", "-display", "none", "-serial", "stdio"),
        # Programs would use a newer model's wide vectors, which are slow to emulate.
        *("-accel", "tcg,thread=multi", "-cpu", "Westmere", "-smp", "2", "-m", "6G"),
        *("-no-reboot", "-kernel", system() / "vmlinuz", "-initrd", system() / "initrd.img"),
        *("-append", " ".join([kernel, "panic=-1", *settings])),
        *("-drive", f"file={system()}/disk,format=raw,if=virtio,snapshot=on"),
        *("-drive", f"file={directory}/files.disk,format=raw,if=virtio,readonly=on"),
        *("-nic", "tap,ifname=guest,script=no,downscript=no,model=virtio-net-pci"),
    ]
    process = Process(argv, directory / "node.log")
    try:
        yield process
    finally:
        process.stop()
