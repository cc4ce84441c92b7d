"""slurmdbd on a MariaDB of its own, inside the namespaces of a private Slurm."""

import contextlib
import subprocess

DBD_CONF = """\
DbdHost={host}
AuthInfo=socket={etc}/munge
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
LogFile={etc}/slurmdbd.log
PidFile={etc}/slurmdbd.pid
"""
# Without its system tables MariaDB starts in a moment, and only this host's loopback reaches it.
DATABASE = """mount -t tmpfs none "$0" && exec mariadbd --no-defaults --datadir="$0" --user=root \
    --socket="$0/socket" --bind-address=127.0.0.1 --skip-grant-tables --innodb-log-file-size=8M \
    --innodb-buffer-pool-size=32M --innodb-flush-log-at-trx-commit=0"""
# slurmdbd stores procedures.
SYSTEM_TABLES = """(echo 'create database mysql; use mysql;'
    cat /usr/share/m*/m*_system_tables.sql) | mariadb --no-defaults --force --socket="$0/socket" """


class Accounting:
    def __init__(self, slurm, host, user):
        self.slurm, self.user = slurm, user
        self.changes = 0
        folder = slurm.etc / "database"
        folder.mkdir()
        (slurm.etc / "slurmdbd.conf").touch(0o600)
        (slurm.etc / "slurmdbd.conf").write_text(DBD_CONF.format(host=host, etc=slurm.etc))
        slurm.start("sh", "-c", DATABASE, folder, root=True, stderr=subprocess.DEVNULL)
        self.wait_for("test", "-S", folder / "socket")
        slurm.run("sh", "-c", SYSTEM_TABLES, folder, root=True, check=False)
        slurm.start("slurmdbd", "-D", root=True, stderr=subprocess.DEVNULL)
        self.wait_for("sacctmgr", "list", "cluster")
        for words in ("cluster test", "qos high", "account physics",
                      f"user {user} account=physics qos=normal,high defaultqos=normal"):
            self.change("add", *words.split())

    def wait_for(self, *words):
        self.slurm.run("sh", "-c", 'until "$@"; do sleep 0.05; done', "sh", *words, root=True)

    def change(self, *words):
        self.slurm.run("sacctmgr", "--immediate", *words, root=True)

    @contextlib.contextmanager
    def limit(self, entity, setting, undoing):
        """Sets a limit of "user" or of "qos" for a while, as with "MaxJobs=1", "MaxJobs=-1"."""
        name = self.user if entity == "user" else "normal"
        self.modify(entity, name, setting)
        try:
            yield
        finally:
            self.modify(entity, name, undoing)

    def modify(self, entity, name, settings):
        """Returns once the controller knows. It hears of changes in order, and shows a priority."""
        self.change("modify", entity, name, "set", *settings.split())
        self.changes += 1
        self.change("modify", "qos", "high", "set", f"Priority={self.changes}")
        self.wait_for("sh", "-c", "scontrol show assoc_mgr flags=qos qos=high | "
                                  f"grep -qw Priority={self.changes}")

    def core_seconds(self, jobs):
        """What the jobs were charged, or None while the books lack the end of any."""
        rows = self.slurm.run("sacct", "--allocations", "--duplicates", "--noheader", "--parsable2",
                              "--format=JobIDRaw,End,CPUTimeRAW", "--jobs=" + ",".join(jobs))
        rows = [row.split("|") for row in rows.splitlines()]
        if {job for job, _, _ in rows} != set(jobs) or any(end == "Unknown" for _, end, _ in rows):
            return None
        return sum(int(seconds) for _, _, seconds in rows)
