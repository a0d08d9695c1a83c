"""A progress bar on the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from seamwatch.vision.classify.recogniser import Progress


@contextmanager
def progress_bar(text: str) -> Iterator[Progress]:
    """Drawn on stderr, and only if that is a terminal."""
    console = Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(text, total=1)
        yield lambda share: bar.update(task, completed=share)


def part_of(whole: Progress, start: float, end: float) -> Progress:
    """Progress through one stretch of a longer job."""
    return lambda share: whole(start + share * (end - start))
