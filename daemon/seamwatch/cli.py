"""The command line: finds each command, loads it on use, and turns bad input into one line."""

import errno
import importlib
import os
import pkgutil
import sys
from collections.abc import Mapping
from typing import Any, NoReturn

import click

from seamwatch import commands
from seamwatch.errors import InputError, unreadable

_BAD_PATH = (errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG)


def _own_commands() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(commands.__path__)]


def _added_commands() -> Mapping[str, Any]:
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group="seamwatch.commands")}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*_own_commands(), *_added_commands()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None = None
        if cmd_name in _own_commands():
            command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        elif point := _added_commands().get(cmd_name):
            command = point.load()
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="seamwatch")
def _seamwatch() -> None:
    """Tell coal from rock at a longwall face, and give the PLC the roof and floor heights."""


def main() -> None:
    # Our matrices are small, so BLAS threads only spin; the pipeline spreads its own work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        _seamwatch(prog_name="seamwatch")
    except InputError as error:
        _exit(2, error)
    except OSError as error:
        # Even asking whether a path is a folder raises these.
        if error.filename and error.errno in _BAD_PATH:
            _exit(2, unreadable(error.filename, error))
        if error.errno == errno.ENOSPC:
            _exit(1, "The disk is full. Free some space.")
        raise


def _exit(status: int, message: object) -> NoReturn:
    click.echo(f"seamwatch: {message}", err=True)
    sys.exit(status)
