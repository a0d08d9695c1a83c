"""`seamwatch status`"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click


@click.command("status")
@click.option("--config", "config_path", type=Path, help="By default, every daemon is asked.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object for each daemon.")
@click.option("--reload", is_flag=True, help="First reload changed settings, as SIGHUP does.")
def command(config_path: Path | None, as_json: bool, reload: bool) -> None:
    """Show what a running daemon tells the PLC, and why. The exit status is 1 if none runs."""
    from seamwatch.control.client import Daemon, NotRunning, UnresponsiveDaemonError, ask
    from seamwatch.runtime_paths import find_sockets

    if reload and not config_path:
        raise click.UsageError("--reload needs --config, to say which daemon.")
    found = []
    if config_path:
        try:
            found.append(Daemon(config_path).reload() if reload else Daemon(config_path).status())
        except NotRunning as error:
            raise click.ClickException(str(error)) from None
    unresponsive = []
    for path in () if config_path else find_sockets():
        try:
            found.append(ask(path, "status")[0])
        except UnresponsiveDaemonError as error:
            unresponsive.append(str(error))
        except NotRunning:
            continue
    if not found:
        absent = "No daemon is running for this user. Start it, or use sudo."
        raise click.ClickException("\n".join(unresponsive) or absent)
    for problem in unresponsive:
        click.echo(problem, err=True)
    if as_json:
        click.echo("\n".join(map(json.dumps, found)))
    else:
        click.echo(click.format_filename("\n\n".join(map(_format_status, found))))


def _format_status(status: dict[str, Any]) -> str:
    rows = list(_rows(status))
    for name, thread in status["threads"].items():
        if (problem := thread["problem"]) and not any(problem in text for _, text in rows):
            rows.append(("Thread", problem))
        elif thread["restarts"] and not problem:
            rows.append(("Thread", f"{name} works, after {thread['restarts']} restarts"))
    return "\n".join(f"{key:<10}{text}" for key, text in rows)


def _rows(status: dict[str, Any]) -> Iterator[tuple[str, str]]:
    from seamwatch.control.client import HUNG_MS
    from seamwatch_bridge.settings import CONTACTS, Rules

    plc, camera, model = status["plc"], status["camera"], status["model"]
    yield "Settings", status["config"] + "  (bench: no machine may be steered)" * status["bench"]
    yield "State", plc["state"]
    if reason := status["registers"][5]:
        yield "Reason", f"{reason}: {status['problem'] or status['meaning']}"
    if status["loop_idle_ms"] > HUNG_MS:
        yield "Loop", f"has not run for {status['loop_idle_ms'] / 1000:.1f} s"
    for name in filter(Rules(watch=status["watch"]).watches, CONTACTS):
        mm, sigma = plc[f"{name}_mm"], plc.get(f"{name}_sigma_mm")
        spread = "" if sigma is None else f" ± {sigma}"
        end = status["gaps"].get(f"{name}_coal_ends_mm")
        invalid = "invalid" if end is None else f"invalid; the coal ends at {end} mm"
        yield name.title(), invalid if mm is None else f"{mm}{spread} mm"
    if steering := status.get("steering"):
        yield from _steering_rows(steering)
    if (pose := status["pose"]) and pose["confirmed"]:
        yield "Pose", f"{pose['distance']:.0%} of the measured distance, rolled {pose['roll_deg']}°"
    material = f"{plc['material']}, {plc['rock_share'] / 10:.0f}% rock"
    yield "Material", material if "material" in plc["valid"] else "invalid"
    if plc["flags"]:
        yield "Flags", ", ".join(plc["flags"]).replace("_", " ")
    seeing = f"{plc['age_ms']} ms old, visibility {plc['visibility'] / 10:.0f}%"
    yield "Frame", "none" if plc["age_ms"] is None else seeing
    size = "{}x{}, ".format(*camera["size"]) if camera["size"] else ""
    counts = f"{camera['dropped']} dropped, {camera['restarts']} restarts"
    yield "Camera", camera["problem"] or f"{camera['name']}, {size}{camera['fps']}/s, {counts}"
    if speed := status["compute_ms"]:
        yield "Speed", f"{speed['p50']:.0f} ms a frame, {speed['p99']:.0f} ms at worst (p99)"
    if model:
        check = "passed" if model["passed_dust_check"] else "FAILED"
        yield "Model", f"{model['method']}, id {plc['model_id']}, {check} its dust check"
    for name, link in status["links"].items():
        yield "Modbus", f"{name}: {link['problem'] or str(link['requests']) + ' requests'}"
    if recorder := status["recorder"]:
        clips = f"{recorder['clips']} clip{'s' * (recorder['clips'] != 1)}"
        yield "Recorder", recorder["problem"] or f"{clips} in {recorder['folder']}"
    if status["reload_refused"]:
        yield "Reload", f"refused: {status['reload_refused']}"


def _steering_rows(steering: dict[str, Any]) -> Iterator[tuple[str, str]]:
    from seamwatch_bridge.steering import SIDES, Basis

    for drum in (1, 2):
        for side in SIDES:
            target = steering["targets"][f"{side}_{drum}"]
            basis = Basis[target["basis"].upper()]
            if basis is not Basis.NOT_WATCHED:
                height = f"{target['mm']} mm" if basis.valid else "invalid"
                yield f"Drum {drum}", f"for the {side} {height}. {basis.value}: {basis.meaning}"
    counts = (f"{count} {side}" for side, count in steering["corrected_shields"].items())
    yield "Map", steering["problem"] or f"shields with a correction: {', '.join(counts)}"
