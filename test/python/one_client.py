#!/usr/bin/python3
"""The command and the package on the same cases: options, finding the server, and the key."""

import inspect
import json
import os
import pickle
import re
import shlex
import subprocess
import unittest
from datetime import datetime

from fixtures import CLUSTER, PATIENCE, SOURCE, Case, Daemon, main, scratch_folder

import allot

JOBSPEC = SOURCE / "examples/jobspecs/siblings.yaml"
# The options whose keywords have other names.
KEYWORDS = {"cpus-per-slot": "cores", "gpus-per-slot": "gpus", "nodelist": "hosts", "mem": "memory",
            "resource": "resources", "slot": "shapes", "attribute": "attributes"}


def setUpModule():
    os.environ.update(Daemon(unittest.addModuleCleanup, cluster=CLUSTER).environment)


def command(*words, env=None):
    return subprocess.run(["allot", *map(str, words)], env=os.environ | (env or {}), text=True,
                          capture_output=True, timeout=PATIENCE)


def flags_for(keywords):
    names = {keyword: flag for flag, keyword in KEYWORDS.items()}
    return [word for name, value in keywords.items()
            for word in ("--" + names.get(name, name).replace("_", "-"), value)]


def daemon_of(add_cleanup, host):
    return Daemon(add_cleanup, cluster=f"{{version: 1, nodes: {{hosts: {host}, cores: 2}}}}")


class Options(Case):
    # A request, and flags and keywords that must each change it, and in the same way.
    ONE, TWO = {"cores": 1}, {"nodes": 2}
    ROWS = [
        (ONE, "-N 2", {"nodes": 2}),
        (ONE, "-n 3", {"slots": 3}),
        (TWO, "-c 2", {"cores": 2}),
        (ONE, "-g 0.25", {"gpus": 0.25}),
        ({"gpus": 1}, "--gpu-requires model=H100", {"gpu_requires": "model=H100"}),
        (ONE, "--nics 1", {"nics": 1}),
        (ONE, "--resource license=2", {"resources": {"license": 2}}),
        (ONE, "--mem 2G", {"memory": "2G"}),
        (ONE, "--storage 1G", {"storage": "1G"}),
        ({"storage": "1G"}, "--storage-on rack", {"storage_on": "rack"}),
        (ONE, "--label io", {"label": "io"}),
        (TWO, "--cpus 6", {"cpus": 6}),
        ({"hosts": "n1"}, "--cpu-list 2-3", {"cpu_list": "2-3"}),
        (ONE, "-w n2,n3", {"hosts": ["n2", "n3"]}),
        (ONE, "-x n0", {"exclude": "n0"}),
        (ONE, "--requires host:n3", {"requires": "host:n3"}),
        (TWO, "--within rack", {"within": "rack"}),
        (TWO, "--spread rack", {"spread": "rack"}),
        ({"nodes": 2, "exclude": "n0"}, "--near rack", {"near": "rack"}),
        (TWO, "--max-hops 0", {"max_hops": 0}),
        ({"gpus": 2}, "--gpus-linked", {"gpus_linked": True}),
        (ONE, "--fabric ethernet", {"fabric": "ethernet"}),
        ({"cores": 1, "time": "2h"}, "-q short", {"queue": "short"}),
        (ONE, "-t 2", {"time": 120}),
        (TWO, "-s 2,g=1,gpu-requires=model=A100 -s c=1+",
         {"shapes": [allot.Shape(slots=2, gpus=1, gpu_requires="model=A100"),
                     allot.Shape(cores="1+")]}),
        (ONE, "--exclusive", {"exclusive": True}),
        (ONE, "--hwthreads", {"hwthreads": True}),
        (ONE, "--attribute allot.gpus=2", {"attributes": {"allot.gpus": 2}}),
        ({}, shlex.quote(str(JOBSPEC)), {"jobspec": JOBSPEC}),
        (ONE, "--begin 2099-05-17T08:30", {"begin": datetime(2099, 5, 17, 8, 30)}),
        (ONE, "--after 999", {"after": [999]}),
        (ONE, "--priority high", {"priority": "high"}),
        (ONE, "--elastic", {"elastic": True}),
        (ONE, "--timeout soon", {"timeout": "soon"}),
    ]

    def test_a_flag_and_its_keyword_ask_for_the_same(self):
        def gist(answer):
            verdict = answer.get("verdict") or answer["status"]
            return verdict, answer.get("nodes"), answer.get("jobspec")

        for base, flags, keywords in self.ROWS:
            with self.subTest(flags):
                done = command("alloc", "--dry-run", "--json", *flags_for(base),
                               *shlex.split(flags))
                self.assertEqual(gist(json.loads(done.stdout)),
                                 gist(allot.explain(**base, **keywords)))
                self.assertNotEqual(gist(json.loads(done.stdout)), gist(allot.explain(**base)))

    def test_every_option_of_a_request_is_offered_everywhere(self):
        def options_of(name):
            flags = re.findall(r"^  (?:-\w,)?--([a-z-]+)", command(name, "--help").stdout, re.M)
            return {KEYWORDS.get(flag, flag.replace("-", "_")) for flag in flags}

        shared = options_of("alloc") - {"help", "json", "server", "job", "dry_run", "no_wait",
                                        "ephemeral"} | {"jobspec"}
        self.assertEqual(shared - options_of("exec"), set())
        self.assertEqual(inspect.signature(allot.allocate).parameters.keys() - shared,
                         {"warn", "ephemeral"})
        for call in (allot.allocate, allot.explain, allot.Allocation.extend, allot.Executor,
                     allot.Executor.using):
            self.assertEqual(shared - inspect.signature(call).parameters.keys(), set(), call)

    def test_each_client_calls_an_attribute_by_its_own_name(self):
        sentence, host = "{}: needs 'allot.gpus', which {} rules out", "allot.gpus"
        flags = "-w", host, "-x", host
        tasks = scratch_folder(self.addCleanup) / "tasks"
        tasks.write_text(f"{shlex.join(flags)} -- true\n")
        for words in (("alloc", *flags), ("alloc", "--dry-run", *flags),
                      ("exec", *flags, "--", "true"), ("sweep", tasks)):
            with self.subTest(words):
                done = command(*words)
                self.assertIn(sentence.format("--nodelist", "--exclude"), done.stdout + done.stderr)

        with self.assertRaises(allot.Invalid) as caught:
            allot.allocate(hosts=host, exclude=host)
        with allot.Executor(hosts=host, exclude=host) as executor:
            of_task = executor.submit(print).exception(PATIENCE)
        for error in caught.exception, of_task, pickle.loads(pickle.dumps(of_task)):
            self.assertEqual(str(error), sentence.format("`hosts`", "`exclude`"))
            self.assertEqual(error.reason,
                             sentence.format("PMIX_ALLOC_NODE_LIST", "PMIX_ALLOC_EXCLUDE"))

    def test_a_reason_calls_slots_what_an_allocation_does(self):
        with self.assertRaisesRegex(allot.Invalid, "^`slots`: must be at least 1"):
            allot.allocate(slots=0)

    def test_a_line_of_a_sweep_takes_the_options_for_links(self):
        tasks = scratch_folder(self.addCleanup) / "tasks"
        tasks.write_text("--max-hops 0 -- true\n")
        done = command("run", "--", "allot", "sweep", tasks)
        self.assertEqual(done.returncode, 0, done.stderr)
        tasks.write_text("-g 1 --gpus-linked -- true\n--gpus-linked -- true\n")
        self.assertRegex(command("sweep", tasks).stderr, r"2: --gpus-linked: needs GPUs")

    def test_pools_may_be_repeated_or_listed(self):
        done = command("run", "--pool", "a=1", "--pool", "b=2,c=3", "--",
                       "allot", "alloc", "-I", "--resource", "a=1,b=2", "--resource", "c=3")
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_particular_cpus_can_be_given_back(self):
        with allot.allocate(hosts="n0", cpu_list="0-3") as allocation:
            allocation.release(hosts="n0", cpu_list="1-2")
            self.assertEqual([cpu for slot in allocation.slots() for cpu in slot.cpus], [0, 3])

    def test_a_bad_attribute_is_refused(self):
        for text, message in (("allot.gpus", "KEY=VALUE"), ("=1", "KEY=VALUE"),
                              ("allot.gpu=1", "not supported")):
            with self.subTest(text):
                done = command("alloc", "-c", "1", "--attribute", text)
                self.assertEqual(done.returncode, 2)
                self.assertIn(message, done.stderr)


class Clients(Case):
    def check(self, expected, env, server="", **keywords):
        """Both clients ask for a core, and must name the node or the failure that is expected."""
        done = command("alloc", "--dry-run", "-c", "1", "--server", server, *flags_for(keywords),
                       env=env)
        self.assertIn(expected, done.stdout + done.stderr)
        lines = self.run_script(f"""
            try:
                allot.connect({server!r})
                answer = allot.explain(cores=1, **{keywords!r})
                print(answer.get("nodes") or answer["reason"])
            except (allot.Error, OSError) as error:
                print(error)""", env=env)
        self.assertIn(expected, lines[0])

    def setUp(self):
        self.own, self.other = (daemon_of(self.addCleanup, host) for host in ("own0", "other0"))
        self.own_file, self.other_file = str(self.own.uri_file), str(self.other.uri_file)

    def test_finding_the_server(self):
        uri = self.other.uri_file.read_text().strip()
        folder = scratch_folder(self.addCleanup)
        (folder / "edited").write_text(f"\ufeff\r\n{uri} \r\nmore\r\n")
        (folder / "allot").symlink_to(self.own.folder / "run")
        (folder / "open").mkdir()
        (folder / "open").chmod(0o777)
        (self.other.folder / "run").rename(self.other.folder / "allot")
        session, file = str(self.other.folder), f"{self.other.folder}/allot/uri"
        rows = [("own0", {}, ""),
                ("other0", {"ALLOT_RUNTIME_DIR": "", "XDG_RUNTIME_DIR": session}, ""),
                ("other0", {"PMIX_SERVER_URI": uri}, ""),
                ("other0", {"PMIX_SERVER_URI": file, "ALLOT_SERVER": " "}, ""),
                ("other0", {"ALLOT_SERVER": f"file:{folder}/edited"}, ""),
                ("other0", {"ALLOT_SERVER": uri, "PMIX_SERVER_URI": self.own_file}, ""),
                ("other0", {"ALLOT_SERVER": self.own_file}, file),
                ("/nonexistent: No such file", {"ALLOT_SERVER": "/nonexistent"}, ""),
                ("not the URI of a PMIx server", {}, "a;b"),
                ("allotd is not running", {"ALLOT_RUNTIME_DIR": str(folder / "new")}, ""),
                ("must be a folder of yours", {"ALLOT_RUNTIME_DIR": str(folder / "open")}, ""),
                ("must be a folder of yours", {"ALLOT_RUNTIME_DIR": str(folder / "allot")}, "")]
        for expected, env, server in rows:
            with self.subTest(env=env, server=server):
                self.check(expected, self.own.environment | env, server)
        self.own.process.kill()
        self.own.process.wait()
        self.check("allotd is not running", self.own.environment)

    def test_the_key_goes_to_its_own_server_only(self):
        # This server would accept the key, and so shows whether it was sent.
        key = str(self.own.folder / "run/key")
        twin = Daemon(self.addCleanup, "--key-file", key,
                      cluster="{version: 1, nodes: {hosts: twin0, cores: 2}}")
        file, denied = str(twin.uri_file), "takes the operator's key"
        rows = [("own0", {}, "", {}),
                ("own0", {}, self.own_file, {}),
                (denied, {}, file, {}),
                (denied, {"PMIX_SERVER_URI": file}, "", {}),
                ("twin0", {}, file, {"key_file": key}),
                (denied, {}, self.other_file, {"key_file": key}),
                ("No such file", {}, "", {"key_file": "/nonexistent"})]
        for expected, env, server, keywords in rows:
            with self.subTest(env=env, server=server, **keywords):
                self.check(expected, self.own.environment | env, server, priority=5, **keywords)
        self.own.process.terminate()
        self.own.process.wait()
        self.check(denied, self.own.environment | {"PMIX_SERVER_URI": file}, priority=5)

    def test_the_owner_of_a_private_server_is_its_operator(self):
        run = ["allot", "run", "--cluster", self.own.folder / "cluster.yaml", "--"]
        lines = self.run_script("""
            with allot.allocate(slots=1, time=60, priority=5) as allocation:
                allocation.extend(time=60, priority=5)
                print(os.system(f"allot extend {allocation.number} -c 1 --priority 5 >&2"))""",
                                under=run)
        self.assertEqual(lines, ["0"])


if __name__ == "__main__":
    main()
