#!/usr/bin/python3 -B
"""`allot exec` inside a Slurm job of three nodes."""

import sys
import unittest

from reports import REPORT, lacks_two_cpus, reported
from support import SOURCE, main

sys.path.append(str(SOURCE / "test/slurm"))
import private_slurm  # noqa: E402


class InSlurm(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.slurm = private_slurm.Slurm()
        cls.addClassCleanup(cls.slurm.close)
        (cls.slurm.home / "cluster.yaml").write_text(
            "version: 1\nnodes: {hosts: 'n[0-2]', cores: 2, gpus: 2}\n")

    def batch(self, script, code=0):
        (self.slurm.home / "script").write_text(script)
        return self.slurm.batch("allot run --cluster cluster.yaml --grace 20 -- sh script",
                                "--nodelist=n[0-2]", "--exclusive", code=code)

    def test_ranks_run_on_their_slots_in_their_order(self):
        output = self.batch(f"""id=$(allot alloc -w n2 -n 1 --label first 2>/dev/null)
                                allot extend $id -w n1 -n 2 -g 1 >/dev/null
                                allot exec --id $id -- sh -c '{REPORT}'
                                allot export rankfile $id""")
        lines = output.splitlines()
        slots = [line.replace("=", " ").split() for line in lines[3:]]
        self.assertEqual([row[3:] for row in reported("\n".join(lines[:3]))],
                         [(words[2], {int(words[4])}, set(map(int, words[7:8])))
                          for words in slots])

    def test_the_time_limit_sends_sigterm_to_every_rank(self):
        output = self.batch("""allot exec -N 3 -t 4s -- \\
                                   sh -c 'trap "echo term; exit 0" TERM; sleep 1000 & wait'""",
                            code=124)
        self.assertEqual(output.count("term\n"), 3, output)

    def test_nothing_is_left_when_exec_is_killed(self):
        self.batch("""allot exec -N 3 -- sh -c 'setsid sleep 1001 & echo $! >>pids; wait' &
                      until [ "$(cat pids 2>/dev/null | wc -l)" = 3 ]; do sleep 0.1; done
                      kill -KILL $!
                      allot alloc -N 3
                      for pid in $(cat pids); do ! grep -s 1001 /proc/$pid/cmdline || exit 1; done
                   """)


main(private_slurm.lacking(), lacks_two_cpus())
