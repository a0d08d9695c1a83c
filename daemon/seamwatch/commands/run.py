"""`seamwatch run`"""

import faulthandler
import os
from pathlib import Path

import click


@click.command("run")
@click.option("--config", "config_path", required=True, type=Path, help="The settings file.")
def command(config_path: Path) -> None:
    """Run the daemon. SIGHUP reloads the settings and the model, and SIGTERM stops it."""
    from seamwatch.service.signals import Signals

    signals = Signals()
    # The watchdog kills with SIGABRT, and the journal then shows where the loop hung.
    faulthandler.enable()

    from seamwatch.config import load_config
    from seamwatch.service.daemon import serve

    serve(load_config(config_path), signals)
    # A thread may be inside the compiler, which crashes if the interpreter is taken down under it.
    os._exit(0)
