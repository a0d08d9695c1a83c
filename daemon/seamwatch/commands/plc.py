"""`seamwatch plc`"""

import json
import time
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Literal

import click

if TYPE_CHECKING:
    from seamwatch_bridge.bench import BenchPlc, Machine, Scan
    from seamwatch_bridge.poller import Poller

_SIGNED = click.IntRange(-32767, 32767)
_TIMEOUT_S = 0.4
_FARTHEST_CM = 65534


@click.command("plc")
@click.argument("address", default="127.0.0.1:5020")
@click.option("--baud", default=19200, type=click.IntRange(1200, 10**6), show_default=True)
@click.option(
    "--parity", default="E", type=click.Choice("NEO", case_sensitive=False), show_default=True
)
@click.option("--stop-bits", default=1, type=click.IntRange(1, 2), show_default=True)
@click.option("--unit", default=1, type=click.IntRange(1, 247), show_default=True)
@click.option("--period-ms", default=100, type=click.IntRange(5, 400), show_default=True)
@click.option("--count", "polls", type=click.IntRange(1), help="Stop after this many polls.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object for each poll.")
@click.option("--bench", is_flag=True, help="No machine is steered: write block 100.")
@click.option("--position-cm", type=click.IntRange(0, _FARTHEST_CM), help="Start of register 101.")
@click.option("--speed-mm-s", type=_SIGNED, help="Register 102. It also moves the position.")
@click.option("--arm-mm", type=_SIGNED, help="Register 103.")
@click.option("--clip", is_flag=True, help="Ask for the last seconds of footage to be saved.")
def command(
    address: str,
    baud: int,
    parity: Literal["N", "E", "O"],
    stop_bits: Literal[1, 2],
    unit: int,
    period_ms: int,
    polls: int | None,
    as_json: bool,
    bench: bool,
    position_cm: int | None,
    speed_mm_s: int | None,
    arm_mm: int | None,
    clip: bool,
) -> None:
    """Poll a daemon as a PLC should, and show what the PLC would do.

    ADDRESS is HOST:PORT (by default 127.0.0.1:5020) or the path of a serial port. Nothing is
    written without --bench. The exit status is 1 if the last poll failed.
    """
    from seamwatch.errors import InputError
    from seamwatch_bridge.bench import BenchPlc, Machine
    from seamwatch_bridge.errors import BridgeError
    from seamwatch_bridge.poller import Poller
    from seamwatch_bridge.settings import RtuSettings

    machine = Machine(position_cm, speed_mm_s, arm_mm)
    if not bench and (clip or machine != Machine()):
        raise InputError("These options write to the daemon. Add --bench if no machine is steered.")
    try:
        if "/" in address:
            poller = Poller.serial(RtuSettings(address, baud, parity, stop_bits, unit), _TIMEOUT_S)
        else:
            poller = _tcp_poller(address, unit)
    except BridgeError as error:
        raise InputError(str(error)) from error
    try:
        with poller:
            poller.status()
            plc = BenchPlc(poller, bench)
            if clip:
                plc.request_clip()
            healthy = _show(islice(_scans(plc, machine, period_ms / 1000), polls), as_json)
    except BridgeError as error:
        raise click.ClickException(str(error)) from error
    raise SystemExit(0 if healthy else 1)


def _tcp_poller(address: str, unit: int) -> Poller:
    from pydantic import TypeAdapter, ValidationError

    from seamwatch.config.values import Endpoint
    from seamwatch.errors import InputError
    from seamwatch_bridge.poller import Poller

    try:
        host, port = TypeAdapter(Endpoint).validate_python(address)
    except ValidationError as error:
        raise InputError(
            f"{address!r} is no address. Give HOST:PORT, or a serial port such as /dev/ttyUSB0."
        ) from error
    return Poller.tcp(host, port, unit, _TIMEOUT_S)


def _scans(plc: BenchPlc, machine: Machine, period_s: float) -> Iterator[Scan]:
    from dataclasses import replace

    start_cm, start_s = machine.position_cm, time.monotonic()
    while True:
        if start_cm is not None and machine.speed_mm_s:
            moved_cm = round(machine.speed_mm_s / 10 * (time.monotonic() - start_s))
            machine = replace(machine, position_cm=min(max(start_cm + moved_cm, 0), _FARTHEST_CM))
        yield plc.scan(machine)
        time.sleep(period_s)


def _show(scans: Iterator[Scan], as_json: bool) -> bool:
    healthy = True
    try:
        for scan in scans:
            healthy = scan.problem is None
            click.echo(json.dumps(scan.as_dict()) if as_json else scan.line())
    except KeyboardInterrupt:
        pass
    return healthy
