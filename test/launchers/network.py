"""Hosts made of network and UTS namespaces, joined by a bridge.

The namespaces have no names. Each is held by a process that ends with the test, so none can
collide with another or outlive it, and this machine's own network is never touched.
"""

import os
import shutil
import subprocess

# Like ssh, it passes on none of the caller's environment.
AGENT = """#!/bin/sh
read -r pid < "$(dirname "$0")/$1.pid" || exit 255
shift
exec nsenter --target "$pid" --net --uts env -i HOME="$HOME" PATH="$PATH" sh -c "$*"
"""


def lacking():
    if os.geteuid() != 0:
        return "root, to make network namespaces"
    for program in ("ip", "unshare", "nsenter"):
        if not shutil.which(program):
            return program
    if subprocess.run(["unshare", "--net", "--uts", "true"]).returncode != 0:
        return "the right to make network namespaces"
    return None


class Network:
    def __init__(self, folder, count):
        self.hosts = [f"n{index}" for index in range(count)]
        self.holders = {}
        self.agent = folder / "agent"
        self.agent.write_text(AGENT)
        self.agent.chmod(0o755)
        self.hold("switch")
        self.ip("switch", "link add bridge0 type bridge", "link set bridge0 up")
        for index, host in enumerate(self.hosts):
            pid = self.hold(host)
            (folder / f"{host}.pid").write_text(f"{pid}\n")
            self.ip("switch", f"link add {host} type veth peer name eth0 netns {pid}",
                    f"link set {host} master bridge0 up")
            self.ip(host, "link set lo up", "link set eth0 up",
                    f"address add 10.77.0.{index + 1}/24 dev eth0")

    def hold(self, name):
        holder = subprocess.Popen(
            ["unshare", "--net", "--uts", "sh", "-c", f"hostname {name} && echo && exec cat"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert holder.stdout.readline(), f"cannot make the namespaces of {name}"
        self.holders[name] = holder
        return holder.pid

    def on(self, host):
        """The words that run a command on a host."""
        return ["nsenter", "--target", str(self.holders[host].pid), "--net", "--uts"]

    def ip(self, host, *commands):
        subprocess.run(self.on(host) + ["ip", "-batch", "-"], input="\n".join(commands),
                       text=True, check=True)

    def plug(self, host, plugged):
        """An unplugged host's packets vanish, and neither end is told."""
        self.ip("switch", f"link set {host} {'master bridge0' if plugged else 'nomaster'}")

    def close(self):
        for holder in self.holders.values():
            holder.communicate()
