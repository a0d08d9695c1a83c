"""Setting the demo's site up, and running seamwatch's real commands on it."""

import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import click

from seamwatch_calibration.demo.camera import GEOMETRY
from seamwatch_calibration.demo.closed_loop import LENGTH_M
from seamwatch_calibration.demo.longwall import settings_for
from seamwatch_calibration.demo.scene import FPS, Scene
from seamwatch_calibration.demo.wall import write_labelled
from seamwatch_calibration.progress import progress_bar

HOST = "127.0.0.1"
_SEAMWATCH = [sys.executable, "-m", "seamwatch"]
_SETTINGS = """\
{model}bench = true

[camera]
source = "pass"
fps = {fps}
loop = true

{machine}[modbus.tcp]
listen = "{host}:{port}"

[recorder]
enabled = false

[metrics]
enabled = false
"""


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def prepare(site: Path, scene: Scene, seed: int, port: int, for_browser: bool) -> None:
    """The browser tool can replace only a model that it deployed itself."""
    machine: dict[str, Mapping[str, object]] = {"geometry": GEOMETRY, **settings_for(LENGTH_M)}
    (site / "seamwatch.toml").write_text(
        _SETTINGS.format(
            model="" if for_browser else 'model = "site.model"\n',
            fps=FPS,
            machine="".join(map(_section, machine, machine.values(), strict=True)),
            host=HOST,
            port=port,
        )
    )
    write_labelled(site / "labelled", seed)
    if for_browser:
        _run("site", "add", site, site / "labelled")
        _run("site", "check", site)
        _run("site", "deploy", site)
    else:
        _run("train", site / "labelled", "-o", site / "site.model")
    with progress_bar("Filming") as progress:
        scene.write(site / "pass", progress)


def _section(name: str, keys: Mapping[str, object]) -> str:
    return f"[{name}]\n" + "".join(f"{key} = {value!r}\n" for key, value in keys.items()) + "\n"


def _run(*words: str | Path) -> None:
    if subprocess.run([*_SEAMWATCH, *words], stdout=sys.stderr).returncode:
        raise click.ClickException(f"`seamwatch {words[0]}` failed, as shown above.")


@contextmanager
def running(*words: str | Path, log: Path | None = None) -> Iterator[subprocess.Popen[bytes]]:
    """A command that lives as long as the block. Its messages go to `log`, if one is given."""
    with open(log or sys.stderr.fileno(), "ab", closefd=log is not None) as stream:
        process = subprocess.Popen([*_SEAMWATCH, *words], stderr=stream)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(15)
        except subprocess.TimeoutExpired:
            process.kill()
