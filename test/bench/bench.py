"""Measures allot against its targets. docs/performance.md gives the method."""

import argparse
import os
import re
import signal
import sys
import tempfile
from pathlib import Path

from charges import charges
from exec import exec_rate
from executor import executor
from growth import growth
from hardware import hardware
from holding import holding
from links import links
from parts import Bench, load, peer, pmix, scale, shapes, waiting
from queues import live, logs, reserve
from report import Plot, Targets, edit_section
from resizing import resizing
from sweeps import sweeps
from tenfold import tenfold, terms
from workers import workers

PARTS = {part.__name__: part for part in (peer, reserve, scale, shapes, hardware, links, load, pmix,
                                          waiting, live, tenfold, terms, holding, growth, logs,
                                          exec_rate, executor, sweeps, workers, resizing,
                                          charges)}


def optional_file(text: str) -> Path | None:
    if text and not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a file")
    return Path(text).resolve() if text else None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(), help="the build folder")
    parser.add_argument("--compiler", default="", help="how allot was compiled, for the record")
    parser.add_argument("--resource-query", type=optional_file,
                        help="Fluxion's program, built with CMAKE_BUILD_TYPE=Release")
    parser.add_argument("--topology", type=optional_file, help="hwloc XML of a large real node")
    parser.add_argument("--traces", type=lambda text: Path(text).resolve() if text else None,
                        help="a folder with KTH-SP2.swf and CEA-Curie-sample.swf")
    parser.add_argument("--docs", type=Path,
                        help="refresh this folder's manual, for the parts that run in full")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    arguments = parser.parse_args()
    for name in arguments.parts:
        if name not in PARTS:
            parser.error(f"'{name}' is not one of {', '.join(PARTS)}")
    return arguments


def machine(compiler: str) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"Measured on {os.cpu_count()} CPUs ({models[0] if models else os.uname().machine}), "
            f"with a load average of {os.getloadavg()[0]:.1f} at the start.\n" +
            (f"allot was compiled by `{compiler}`.\n" if compiler else ""))


def refresh_manual(path: Path, sections: dict[str, str], targets: Targets) -> None:
    page = path.read_text(encoding="utf-8")
    for name, text in sections.items():
        page = edit_section(page, name, lambda _: text)
    page = edit_section(page, "targets", lambda older: targets.merged_into(older).text())
    path.write_text(page, encoding="utf-8")


def main() -> None:
    arguments = parse_arguments()
    # Unwinding ends the programs under test; resource-query would spin at the end of its input.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    description = machine(arguments.compiler)
    print(description)
    # For the manual, where a part that skipped something must not replace fuller figures.
    sections = {} if arguments.parts else {"machine": description}
    targets = Targets()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.build.resolve(), Path(folder), arguments.resource_query,
                      arguments.topology, arguments.traces)
        for name in arguments.parts or PARTS:
            print(f"{name}: {PARTS[name].__doc__}\n", flush=True)
            first = len(bench.targets.rows)
            text = PARTS[name](bench)
            print(text, flush=True)
            if all(row[-1] != "skipped" for row in bench.targets.rows[first:]):
                sections[name] = text
                targets.rows += bench.targets.rows[first:]
    print(bench.targets.text())
    if arguments.docs:
        refresh_manual(arguments.docs / "performance.md", sections, targets)
    if bench.curves:
        plot = arguments.docs / "images" if arguments.docs and bench.fluxion else bench.build
        (plot / "cost.svg").write_text(Plot(bench.curves).svg(), encoding="utf-8")
        print(f"The plot is in {plot / 'cost.svg'}")


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        sys.exit(f"bench: {error}")
