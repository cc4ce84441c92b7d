"""Tables, targets and the plot."""

import math
import re
from dataclasses import dataclass, field
from typing import Callable, Sequence
from xml.sax.saxutils import escape


def figure(value: float) -> str:
    """Three significant digits, and never an exponent."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value))) if value > 0 else 0}f}"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{figure(seconds * scale)} {unit}"


def megabytes(size: float) -> str:
    return f"{figure(size / 1e6)} MB"


def table(rows: Sequence[Sequence[str]]) -> str:
    """Markdown, padded so that it reads well in a terminal too. The first row is the heading."""
    widths = [max(3, *(len(cell) for cell in column)) for column in zip(*rows)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "".join("| " + " | ".join(map(str.ljust, line, widths)) + " |\n" for line in lines)


@dataclass
class Targets:
    rows: list[list[str]] = field(default_factory=list)

    def add(self, what: str, goal: str, measured: str, met: bool) -> None:
        self.rows.append([what, goal, measured, "met" if met else "MISSED"])

    def at_least(self, what: str, goal: float, ratio: float) -> None:
        self.add(what, f"≥ {goal:.3g}×", f"{figure(ratio)}×", ratio >= goal)

    def at_most(self, what: str, goal: float, ratio: float) -> None:
        self.add(what, f"≤ {goal:g}×", f"{figure(ratio)}×", ratio <= goal)

    def skip(self, what: str, lacking: str) -> None:
        self.rows.append([what, "", f"needs {lacking}", "skipped"])

    def text(self) -> str:
        return table([["target", "goal", "measured", "result"], *self.rows])

    def merged_into(self, text: str) -> "Targets":
        """The rows of an earlier `text()`, with these in the place of their older selves."""
        older = [[cell.strip() for cell in line.strip("|").split("|")]
                 for line in text.strip().splitlines()[2:]]
        rows = {without_worst_case(row[0]): row for row in older}
        names = list(rows)
        place = len(names)
        for row in self.rows:
            name = without_worst_case(row[0])
            if name not in rows:
                names.insert(place, name)
            rows[name] = row
            place = names.index(name) + 1
        return Targets([rows[name] for name in names])


def without_worst_case(target: str) -> str:
    """Which case is the worst changes from run to run."""
    return re.sub(r"(\b(?:worst|least)\b[^(]*) \(.*\)$", r"\1", target)


def edit_section(page: str, name: str, edit: Callable[[str], str]) -> str:
    """Edits what stands between <!-- name --> and <!-- end -->, if the page has that section."""
    return re.sub(f"(<!-- {name} -->\n)(.*?)(<!-- end -->)",
                  lambda found: f"{found[1]}\n{edit(found[2])}\n{found[3]}", page, flags=re.DOTALL)


@dataclass
class Curve:
    label: str
    colour: str
    dashed: bool
    seconds: dict[int, float]  # by number of nodes


class Plot:
    """Cost against cluster size, both on logarithmic scales."""

    LEFT, RIGHT, TOP, BOTTOM, WIDTH, HEIGHT = 70, 560, 40, 350, 860, 400

    def __init__(self, curves: Sequence[Curve]):
        self.curves = curves
        self.sizes = sorted({nodes for curve in curves for nodes in curve.seconds})
        costs = [math.log10(cost) for curve in curves for cost in curve.seconds.values()]
        self.decades = range(math.floor(min(costs)), math.ceil(max(costs)) + 1)

    def x(self, nodes: int) -> float:
        share = math.log(nodes / self.sizes[0], self.sizes[-1] / self.sizes[0])
        return round(self.LEFT + share * (self.RIGHT - self.LEFT), 1)

    def y(self, seconds: float) -> float:
        share = (math.log10(seconds) - self.decades[0]) / (len(self.decades) - 1)
        return round(self.BOTTOM + share * (self.TOP - self.BOTTOM), 1)

    def axes(self) -> list[str]:
        marks = [text(self.LEFT, 22, "CPU time for one request", "start"),
                 text((self.LEFT + self.RIGHT) / 2, self.BOTTOM + 40, "nodes", "middle")]
        for decade in self.decades:
            y = self.y(10.0**decade)
            marks.append(f'<path d="M{self.LEFT} {y}H{self.RIGHT}" stroke="#ddd"/>')
            label = re.sub(r"\.0+", "", duration(10.0**decade))
            marks.append(text(self.LEFT - 8, y + 4, label, "end"))
        for nodes in self.sizes:
            marks.append(f'<path d="M{self.x(nodes)} {self.TOP}V{self.BOTTOM}" stroke="#ddd"/>')
            marks.append(text(self.x(nodes), self.BOTTOM + 20, f"{nodes:,}", "middle"))
        return marks

    def curve(self, curve: Curve, row: int) -> list[str]:
        points = [(self.x(nodes), self.y(cost)) for nodes, cost in sorted(curve.seconds.items())]
        dashes = ' stroke-dasharray="6 4"' if curve.dashed else ""
        pen = f'fill="none" stroke="{curve.colour}" stroke-width="2"{dashes}'
        key_y = self.TOP + 10 + 22 * row
        return [f'<polyline points="{" ".join(f"{x},{y}" for x, y in points)}" {pen}/>',
                *(f'<circle cx="{x}" cy="{y}" r="3" fill="{curve.colour}"/>' for x, y in points),
                f'<path d="M{self.RIGHT + 25} {key_y}h26" {pen}/>',
                text(self.RIGHT + 60, key_y + 4, curve.label, "start")]

    def svg(self) -> str:
        return "\n".join([
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{self.WIDTH}" height="{self.HEIGHT}" '
            f'viewBox="0 0 {self.WIDTH} {self.HEIGHT}" font-family="sans-serif" font-size="13">',
            '<rect width="100%" height="100%" fill="white"/>',
            *self.axes(),
            *(mark for row, curve in enumerate(self.curves) for mark in self.curve(curve, row)),
            "</svg>\n"])


def text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(words)}</text>'
