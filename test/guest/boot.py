#!/usr/bin/python3
"""Runs inside.py on a real kernel, which has what the build machine may lack.

usage: boot.py KERNEL [TEST...], where KERNEL is the folder of an unpacked linux-image package.

The guest has cgroup v2, and two sockets of two cores of two threads, each with its own memory. It
has no network, and sees this machine's files read-only. QEMU emulates it, and needs no KVM.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SECONDS = 600
# In the order in which they need each other.
MODULES = ("virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci "
           "netfs fscache 9pnet 9pnet_virtio 9p zsmalloc zram").split()
INIT = """#!/busybox sh
/busybox --install -s /bin
for module in {modules}; do insmod /$module.ko; done
mount -t 9p -o ro,trans=virtio,cache=loose,msize=262144 host /host
cd /host
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t devtmpfs devtmpfs dev
mkdir dev/shm
ln -s /proc/self/fd dev/fd
for folder in dev/shm run var/tmp; do mount -t tmpfs tmpfs $folder; done
cp /*diag.ko run
hostname guest
ip link set lo up
# Slurm looks up no address on a host that has only 127.0.0.1.
ip address add 10.77.0.1/32 dev lo
exec switch_root /host /bin/sh -c {command}
"""


def make_initramfs(kernel, folder, command):
    root = folder / "root"
    for name in "bin", "host":
        (root / name).mkdir(parents=True)
    shutil.copy("/bin/busybox", root)
    for module in *MODULES, "inet_diag", "tcp_diag":
        shutil.copy(next(kernel.rglob(f"{module}.ko")), root)
    (root / "init").write_text(INIT.format(modules=" ".join(MODULES), command=shlex.quote(command)))
    (root / "init").chmod(0o755)
    subprocess.run("find . | cpio --create --format=newc --quiet > ../initramfs", shell=True,
                   cwd=root, check=True)
    return folder / "initramfs"


def boot(kernel, initramfs):
    """Returns the lines of its console, and prints them as they come."""
    memory = [word for socket in (0, 1) for word in (
        "-object", f"memory-backend-ram,id=ram{socket},size=1G",
        "-numa", f"node,memdev=ram{socket},cpus={4 * socket}-{4 * socket + 3}")]
    with subprocess.Popen(
            ["timeout", str(SECONDS), "qemu-system-x86_64", "-nodefaults", "-nic", "none",
             "-display", "none", "-serial", "stdio", "-no-reboot", "-accel", "tcg,thread=multi",
             "-cpu", "Nehalem", "-smp", "sockets=2,cores=2,threads=2", "-m", "2G", *memory,
             "-virtfs",
             "local,path=/,mount_tag=host,readonly=on,security_model=none,multidevs=remap",
             "-kernel", next(kernel.glob("boot/vmlinuz-*")), "-initrd", initramfs,
             "-append", "console=ttyS0 loglevel=1 panic=-1 mitigations=off cryptomgr.notests"],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, errors="replace") as qemu:
        lines = []
        for line in qemu.stdout:
            print(line, end="", flush=True)
            lines.append(line.strip())
        return lines


def main(kernel, *tests):
    inside = shlex.join([sys.executable, "-B", str(Path(__file__).resolve().with_name("inside.py")),
                         *tests])
    path = f"{Path(os.environ.get('ALLOT_BUILDDIR', '.')).resolve()}:/usr/bin:/usr/sbin"
    command = (f"cd /var/tmp; export HOME=/var/tmp TMPDIR=/var/tmp PATH={shlex.quote(path)}; "
               f"{inside}; echo the tests ended with $?; busybox poweroff -f")
    with tempfile.TemporaryDirectory() as folder:
        console = boot(Path(kernel), make_initramfs(Path(kernel), Path(folder), command))
    sys.exit("the tests ended with 0" not in console)


if __name__ == "__main__":
    main(*sys.argv[1:])
