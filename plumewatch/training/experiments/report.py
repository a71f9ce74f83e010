"""An experiment's findings as one HTML file that needs no other."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

Line = tuple[Sequence[float], Sequence[float]]


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Chart:
    title: str
    across: str
    up: str
    lines: dict[str, Line]

    @property
    def svg(self) -> Markup:
        figure, drawing = Figure((6, 4), layout="constrained"), io.StringIO()
        axes = figure.add_subplot(title=self.title, xlabel=self.across, ylabel=self.up)
        for name, (xs, ys) in self.lines.items():
            axes.plot(xs, ys, "o" if len(xs) == 1 else "-", label=name.replace("$", r"\$"))
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            figure.savefig(drawing, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
        return Markup("<svg" + drawing.getvalue().partition("<svg")[2])


@dataclass
class Section:
    title: str
    text: str
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)


def write_report(target: Path, title: str, sections: Sequence[Section]) -> None:
    template = jinja2.Template(files(__package__).joinpath("report.html").read_text(encoding="utf-8"), autoescape=True)
    target.write_text(template.render(title=title, sections=sections), encoding="utf-8")
