"""How commands talk: results on standard output, everything else on standard error."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Column, Table
from rich.text import Text

PIPE_WIDTH = 200
MOST_FITTED_ROWS = 500
"""Rich takes half a millisecond to fit a row to the screen, so a longer table is only padded."""


def _console(*, stderr: bool) -> Console:
    # No markup: a name such as "29[M][0@0].jpg" is text.
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = PIPE_WIDTH
    return console


results, messages = _console(stderr=False), _console(stderr=True)


def say(text: str) -> None:
    results.print(text, soft_wrap=True)


def tell(text: str) -> None:
    messages.print(text, soft_wrap=True)


def warn(text: str) -> None:
    messages.print(text, style="yellow", soft_wrap=True)


def complain(text: str) -> None:
    messages.print(text, style="red", soft_wrap=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> RenderableType:
    cells = [["-" if cell is None else str(cell) for cell in row] for row in rows]
    if len(cells) > MOST_FITTED_ROWS:
        widths = [max(map(cell_len, column)) for column in zip(headings, *cells, strict=True)]
        return Text("\n".join("   ".join(map(set_cell_size, row, widths)).rstrip() for row in [headings, *cells]))
    built = Table(*(Column(heading, overflow="fold") for heading in headings), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in cells:
        built.add_row(*row)
    return built


def progress() -> Progress:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(*columns, console=messages, transient=messages.is_terminal, redirect_stdout=False)


@contextmanager
def reporting() -> Iterator[Callable[[str, int, int], None]]:
    """A bar for work that tells its step, how much of that is done, and how much there is."""
    with progress() as bar:
        task = bar.add_task("", total=None, visible=False)
        yield lambda step, done, total: bar.update(
            task, description=step, completed=done, total=total or None, visible=True
        )


def minutes(seconds: float | None) -> str | None:
    return None if seconds is None else f"{seconds / 60:.1f} min"


def hours(seconds: float) -> str:
    return f"{seconds / 3600:,.{2 if seconds < 3600 else 1}f} hours"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
