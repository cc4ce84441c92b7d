#!/usr/bin/python3 -B
"""Workers dial out, over a connection that needs the job's key, and leave Slurm alone."""

import re
import subprocess
import sys

from processes import family_of, processes_on, workers_on
from worker_case import WorkerCase, main, private_slurm, support

import allot
from inside import BORROWED, NODES, OTHER, both_ways, by_exec, finish, start_exec

OTHER_KEY = "0123456789" * 4
# Writes all that crosses a node's interface to standard output, until its standard input ends.
RECORD = """
import select, socket, sys
every_protocol = 3
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
wire.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
wire.bind(("eth0", every_protocol))
print(file=sys.stderr, flush=True)
while wire in select.select([wire, sys.stdin], [], [])[0]:
    sys.stdout.buffer.write(wire.recv(1 << 17))
"""


class Connection(WorkerCase):
    site = dict(settings={"MaxStepCount": 20})
    job_environment = dict(ALLOT_WORKER_TIMEOUT="8")

    def key(self):
        return self.job.environment["ALLOT_DISPATCHER"].split()[2]

    def with_other_key(self, environment):
        changed = {name: text.replace(self.key(), OTHER_KEY) for name, text in environment.items()}
        self.assertNotEqual(changed, environment)
        return changed

    def listeners_on(self, node):
        sockets = subprocess.check_output([*self.slurm.network.on(node), "ss", "--tcp", "--udp",
                                           "--processes", "--listening"], text=True)
        return set(map(int, re.findall(r"pid=(\d+)", sockets)))

    def test_each_node_has_one_worker_which_listens_on_no_port(self):
        def driver():
            with allot.Executor(cores=1) as executor:
                return [executor.using(hosts=node).submit(int).result() for node in NODES]
        self.call(driver)
        for node in NODES:
            [worker] = workers_on(self.slurm, node)
            family = {one.pid for one in family_of(worker.pid, processes_on(self.slurm, node))}
            listeners = self.listeners_on(node)
            self.assertTrue(listeners, "not even slurmd was seen")
            self.assertEqual(listeners & family, set(), node)

    def test_nothing_of_a_task_can_be_read_on_the_network(self):
        def driver(mark):
            with allot.Executor(cores=1, hosts=OTHER) as executor:
                echoed = executor.submit(lambda text: text, mark * 1000).result()
                command = executor.submit_command(["sh", "-c", "cat; echo $MARK"], text=True,
                                                  input=mark, env=dict(MARK=mark),
                                                  capture_output=True).result()
            return echoed, command.stdout, finish(start_exec(f"-w {OTHER} -n 1", f"echo {mark}"))[1]
        mark = "a-private-matter"
        with open(self.folder / "traffic", "w+b") as file:
            recorder = self.slurm.start(sys.executable, "-c", RECORD, host=OTHER, root=True,
                                        stdin=subprocess.PIPE, stdout=file, stderr=subprocess.PIPE)
            recorder.stderr.readline()
            self.assertEqual(self.call(driver, mark),
                             (mark * 1000, f"{mark}{mark}\n", f"{mark}\n".encode()))
            recorder.communicate()
            file.seek(0)
            traffic = file.read()
        self.assertGreater(len(traffic), 2000 * len(mark))
        for text in mark, self.key():
            self.assertEqual(traffic.count(text.encode()), 0, text)

    def test_the_key_is_on_no_command_line(self):
        commands = [" ".join(process.words) for node in NODES
                    for process in processes_on(self.slurm, node)]
        self.assertTrue(any("allot worker" in command for command in commands))
        self.assertEqual([command for command in commands if self.key() in command], [])

    def test_a_worker_with_another_key_gets_no_task(self):
        [worker] = workers_on(self.slurm, OTHER)
        # The server must not take it for the node's own worker, started again.
        refusal = self.slurm.run(*worker.words, env=self.with_other_key(worker.environment()),
                                 check=False)
        self.assertIn("does not admit", refusal)
        for (_, node), end in self.call(both_ways, "hostname").items():
            self.assertEqual(end[:2], (0, f"{node}\n".encode()))
        self.assertEqual(workers_on(self.slurm, OTHER), [worker])

    def test_a_client_with_another_key_starts_nothing(self):
        words = "allot", "exec", "-w", BORROWED, "-n1", "--", "touch", self.folder / "ran"
        client = self.slurm.start(*words, host=OTHER, env=self.with_other_key(self.job.environment))
        self.assertNotEqual(client.wait(support.PATIENCE), 0)
        self.assertFalse((self.folder / "ran").exists())
        self.job.run(*words, host=OTHER)
        self.assertTrue((self.folder / "ran").exists())

    def test_tasks_cause_no_job_step_and_no_call_to_the_controller(self):
        def calls_of_the_user():
            found = re.search(rf"{private_slurm.USER} .*count:(\d+)",
                              self.slurm.run("sdiag", root=True))
            return int(found[1])

        def driver():
            with allot.Executor() as executor:
                futures = [executor.submit_command(["sh", "-c", "hostname; sleep 0.02"], text=True,
                                                   capture_output=True) for _ in range(200)]
            by_exec("true")
            return {future.result().stdout.strip() for future in futures}
        before = calls_of_the_user()
        self.assertEqual(self.call(driver), set(NODES))
        self.assertEqual(calls_of_the_user(), before)


if __name__ == "__main__":
    main()
