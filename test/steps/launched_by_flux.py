#!/usr/bin/python3 -B
"""`allot exec` inside a Flux instance."""

from reports import REPORT, ExecCase, expected, lacks_two_cpus, reported
from support import ALLOT, lacks, lacks_isolation, main


class InFlux(ExecCase):
    def test_ranks_run_on_their_slots(self):
        self.serve_this_host()
        number = self.allocate("-s", "g=2,label=gpu", "-s", "c=1")
        output = self.run_to_end("flux", "start", ALLOT, "exec", "--id", number, "--launcher",
                                 "flux", "--", "sh", "-c", f"[ $FLUX_JOB_ID ] && {REPORT}")
        self.assertEqual(reported(output), expected(number, self.slots(number)))


main(lacks("flux"), lacks_isolation(), lacks_two_cpus(), optional=True)
