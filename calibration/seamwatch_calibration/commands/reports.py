"""`seamwatch site trial` and `seamwatch site report`"""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seamwatch.logs.options import COLUMN, DATES
from seamwatch_calibration.reporting import USUAL_WEB_M

if TYPE_CHECKING:
    from seamwatch_calibration.reporting.findings import Findings
    from seamwatch_calibration.site.folder import Site
    from seamwatch_calibration.site.release.review import Choice

_SHARED = (
    click.argument("site_dir", type=Path),
    click.option("--survey", type=Path, help="Tape measurements, as CSV."),
    COLUMN,
    DATES,
    click.option(
        "--web-m",
        type=click.FloatRange(0.1, 2),
        default=USUAL_WEB_M,
        show_default=True,
        help="The depth of one cut, for the volumes.",
    ),
    click.option("--language", type=click.Choice(["en", "zh"]), default="en", show_default=True),
    click.option("-o", "--output", "page", type=Path, help="By default in the site's reports/."),
    click.option("--json", "as_json", is_flag=True, help="Print the figures as one object."),
)


def _shared(function: Callable[..., None]) -> Callable[..., None]:
    for decorator in reversed(_SHARED):
        function = decorator(function)
    return function


@click.command("trial")
@_shared
@click.argument("footage", type=Path, nargs=-1, required=True)
@click.option("--plc", type=Path, required=True, help="The shearer's log, as CSV.")
@click.option("--start", metavar="TIME", help="The clock time of the first frame.")
@click.option("--release", type=int, help="A release's number. By default the one in service.")
@click.option("--checked", is_flag=True, help="Use the model that was last checked.")
def trial(site_dir: Path, footage: tuple[Path, ...], plc: Path, **options: Any) -> None:
    """Judge recorded footage beside the shearer's log, and write a report."""
    site, page = _prepare(site_dir, options["page"], "trial")

    from seamwatch_calibration.progress import progress_bar
    from seamwatch_calibration.reporting.trial.running import TrialPlan, run_trial
    from seamwatch_calibration.site.texts import say

    plan = TrialPlan(
        footage=tuple(str(path.absolute()) for path in footage),
        log=str(plc.absolute()),
        survey=options["survey"] and str(options["survey"].absolute()),
        **{key: options[key] for key in ("columns", "dates", "start", "web_m")},
    )
    choice: Choice = options["release"] or ("checked" if options["checked"] else "in_service")
    findings, _ = run_trial(site, plan, choice, lambda name: progress_bar(say(f"shift.{name}")))
    _deliver(findings, page, options)


@click.command("report")
@_shared
@click.option("--since", metavar="TIME", help="By default, from the start of the log.")
@click.option("--until", metavar="TIME", help="By default, to the end of the log.")
@click.option("--plc", type=Path, help="The shearer's log, for the heights that were cut.")
def report(site_dir: Path, since: str | None, until: str | None, **options: Any) -> None:
    """Write a report on any span of the daemon's own log."""
    site, page = _prepare(site_dir, options["page"], "shift")

    from seamwatch.errors import InputError
    from seamwatch.logs.clock_times import read_time
    from seamwatch_calibration.reporting.daemon_record import daemon_record, with_log
    from seamwatch_calibration.reporting.findings import Findings
    from seamwatch_calibration.reporting.tape import read_tape

    columns, order = options["columns"], options["dates"]
    since_s = read_time(since, "--since", None, order) if since else -math.inf
    until_s = read_time(until, "--until", None, order) if until else math.inf
    if until_s <= since_s:
        raise InputError("--until is not after --since. Check the dates.")
    tape = read_tape(options["survey"], columns, order, None) if options["survey"] else ()
    record = daemon_record(site, since_s, until_s)
    if options["plc"]:
        record = with_log(record, options["plc"], columns, order)
    _deliver(Findings(record, tape, options["web_m"]), page, options)


def _prepare(site_dir: Path, page: Path | None, name: str) -> tuple[Site, Path]:
    from seamwatch_calibration.site.priority import give_way

    give_way()

    from seamwatch_calibration.reporting.page import check_output
    from seamwatch_calibration.site.folder import Site

    site = Site(site_dir)
    page = page or site_dir / "reports" / f"{name}.html"
    check_output(page)
    return site, page


def _deliver(findings: Findings, page: Path, options: dict[str, Any]) -> None:
    from seamwatch_calibration.reporting.page import summary, write_report

    write_report(findings, page, options["language"])
    for phrase in findings.record.warnings:
        click.echo(phrase.spoken(options["language"]), err=True)
    click.echo(
        json.dumps(findings.figures)
        if options["as_json"]
        else summary(findings, options["language"])
    )
    click.echo(f"Wrote {click.format_filename(page)}, with CSV and JSON beside it.", err=True)
