"""`seamwatch site`: every step of the calibration tool that needs no pointing."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seamwatch_calibration.commands import reports

if TYPE_CHECKING:
    from seamwatch.deployment import Release
    from seamwatch_calibration.site.folder import Site
    from seamwatch_calibration.site.frames import SiteFrame

_SITE = click.argument("site_dir", type=Path)
_JSON = click.option("--json", "as_json", is_flag=True, help="One line of JSON for each result.")


@click.group("site")
def command() -> None:
    """Calibrate a site without a browser: collect, check, deploy, roll back, back up."""


command.add_command(reports.trial)
command.add_command(reports.report)


def _open(site_dir: Path, *, create: bool = False) -> Site:
    from seamwatch_calibration.site.priority import give_way

    give_way()

    from seamwatch_calibration.site.folder import Site

    return Site(site_dir, create=create)


def _print_rows(rows: Sequence[dict[str, Any]], as_json: bool) -> None:
    from seamwatch_calibration.text_table import text_table

    if as_json:
        for row in rows:
            click.echo(json.dumps(row))
    elif rows:
        cells = [["-" if value is None else str(value) for value in row.values()] for row in rows]
        click.echo(text_table([list(rows[0]), *cells], left=len(rows[0])))
    else:
        click.echo("Nothing to list.", err=True)


def _print_frames(frames: Iterable[SiteFrame], as_json: bool) -> None:
    from seamwatch.vision.arrays import FACE_CLASSES
    from seamwatch_calibration.site.label.painting import whole_paint

    rows = []
    for frame in dict.fromkeys(frames):
        mask = whole_paint(frame)
        counts = {f"{name}_px": int((mask == at).sum()) for at, name in enumerate(FACE_CLASSES, 1)}
        for path in frame.damaged_files():
            click.echo(f"{click.format_filename(path)}: damaged.", err=True)
        rows.append({"frame": frame.id, **counts, "name": frame.note().name})
    _print_rows(rows, as_json)


def _print_in_service(site: Site, release: Release) -> None:
    from seamwatch_calibration.site.release.deploying import present_id, service_state

    state, reason = service_state(site, release)
    when = {
        "running": "is in service",
        "fault": f"is loaded, but the daemon has a fault: {reason.replace('_', ' ')}",
        "behind": "is not loaded by the daemon yet. See `seamwatch status`",
    }.get(state, "goes into service when the daemon starts, or answers again")
    click.echo(f"Release {release.number}, id {present_id(site, release)}, {when}.")


@command.command()
@_SITE
def practice(site_dir: Path) -> None:
    """Make a new site to practise on, with simulated footage for a camera."""
    from shlex import quote

    from seamwatch_calibration.demo.practice import write_practice_site
    from seamwatch_calibration.progress import progress_bar

    with progress_bar("Filming") as progress:
        write_practice_site(site_dir, progress)
    click.echo(
        "The site is ready. Run each of these in a terminal of its own:\n"
        f"  seamwatch run --config {quote(str(site_dir / 'seamwatch.toml'))}\n"
        f"  seamwatch calibrate {quote(str(site_dir))}"
    )


@command.command()
@_SITE
@click.option("--replace", is_flag=True, help="Make a new key, which shuts out every browser.")
def key(site_dir: Path, replace: bool) -> None:
    """Show the URL with the access key, and its QR code."""
    from seamwatch_calibration.site.access import replace_key, show_invitation

    site = _open(site_dir)
    if replace:
        replace_key(site)
    show_invitation(site)


@command.command()
@_SITE
def aim(site_dir: Path) -> None:
    """Print the live picture's focus, exposure and visibility as JSON."""
    from seamwatch_calibration.site.label.collecting import live_picture
    from seamwatch_calibration.site.measure.meters import read_meters

    meters = read_meters(live_picture(_open(site_dir))[0])
    shares = {name: round(it, 3) for name, it in meters.items() if isinstance(it, float)}
    click.echo(json.dumps(meters | shares))


@command.command()
@_SITE
@click.argument("plan_file", type=Path)
@click.option("--frame", metavar="FRAME", help="Measure on this frame, not on the live picture.")
@click.option(
    "--board", "boards", type=Path, multiple=True, help="Checkerboard views, or a folder."
)
@click.option(
    "--corners",
    type=(click.IntRange(3, 30),) * 2,
    default=(9, 6),
    show_default=True,
    help="The checkerboard's inner corners, each way.",
)
def measure(
    site_dir: Path,
    plan_file: Path,
    frame: str | None,
    boards: tuple[Path],
    corners: tuple[int, int],
) -> None:
    """Fit the geometry to points whose columns and rows are known, from a JSON file."""
    from seamwatch.images import expand_paths, read_grey
    from seamwatch_calibration.site.frames import find_frame
    from seamwatch_calibration.site.label.collecting import live_picture
    from seamwatch_calibration.site.label.sizes import at_camera_size
    from seamwatch_calibration.site.measure import survey
    from seamwatch_calibration.site.measure.fitting import proof_error_mm, read_plan
    from seamwatch_calibration.site.measure.lens import find_board

    site, plan = _open(site_dir), read_plan(plan_file)
    chosen = find_frame(site, frame) if frame else None
    image, camera = survey.still_of(chosen) if chosen else live_picture(site)
    views = [
        find_board(at_camera_size(site, read_grey(path), str(path)), corners, str(path))
        for path in expand_paths(boards)
    ]
    geometry = survey.measure_at_once(site, image, camera, views, plan)
    click.echo(f"The check point agrees within {proof_error_mm(geometry, plan):.1f} mm.")


@command.command()
@_SITE
@_JSON
def grab(site_dir: Path, as_json: bool) -> None:
    """Collect the daemon's live frame."""
    from seamwatch_calibration.site.label import collecting

    _print_frames([collecting.grab(_open(site_dir))], as_json)


@command.command()
@_SITE
@click.argument("paths", type=Path, nargs=-1, required=True)
@click.option(
    "--count",
    type=click.IntRange(1, 50),
    default=4,
    show_default=True,
    help="Frames to take from each video or clip.",
)
@_JSON
def add(site_dir: Path, paths: tuple[Path], count: int, as_json: bool) -> None:
    """Collect photos, videos, clips, LabelMe files, or a folder with images/ and masks/."""
    from seamwatch_calibration.site.label.collecting import add_path

    site = _open(site_dir, create=True)
    refusals: list[Exception] = []
    added = [frame for path in paths for frame in add_path(site, path, count, refusals.append)]
    if added:
        _print_frames(added, as_json)
    for refusal in refusals:
        click.echo(f"seamwatch: {refusal}", err=True)
    sys.exit(2 if refusals else 0)


@command.command()
@_SITE
@click.argument("frame")
@click.argument("file", type=Path)
@click.option("--anyway", is_flag=True, help="Even if the file was drawn on another picture.")
@_JSON
def label(site_dir: Path, frame: str, file: Path, anyway: bool, as_json: bool) -> None:
    """Lay a mask or a LabelMe file over one frame's paint."""
    from seamwatch.errors import InputError
    from seamwatch_calibration.site import folder, frames, limits
    from seamwatch_calibration.site.label import importing
    from seamwatch_calibration.site.texts import Question

    chosen = frames.find_frame(_open(site_dir), frame)
    content = folder.read_file(file, limits.PICTURE_MB)
    picture = importing.picture_beside(file) if importing.is_labelme(file.name) else None
    try:
        importing.import_labels(chosen, content, str(file), picture=picture, sure=anyway)
    except Question as question:
        raise InputError(f"{question} If so, add --anyway.") from None
    _print_frames([chosen], as_json)


@command.command()
@_SITE
@_JSON
def frames(site_dir: Path, as_json: bool) -> None:
    """List the frames, and how much of each is painted."""
    from seamwatch_calibration.site.frames import list_frames

    _print_frames(list_frames(_open(site_dir)), as_json)


@command.command()
@_SITE
@click.argument("frame")
def remove(site_dir: Path, frame: str) -> None:
    """Delete a frame and its paint."""
    from seamwatch_calibration.site.frames import find_frame, remove_frame

    remove_frame(find_frame(_open(site_dir), frame))


@command.command()
@_SITE
@_JSON
def suggest(site_dir: Path, as_json: bool) -> None:
    """List the frames with no paint, those that the model has the least confidence in first."""
    from seamwatch_calibration.site.label.drafts import suggestions

    ranked = suggestions(_open(site_dir))
    _print_rows([{"frame": frame.id, "doubt": round(it, 3)} for frame, it in ranked], as_json)


@command.command()
@_SITE
@click.option("--report", "page", type=Path, help="Also save the report as one HTML file.")
@click.option("--language", type=click.Choice(["en", "zh"]), default="en", show_default=True)
@_JSON
def check(site_dir: Path, page: Path | None, language: Any, as_json: bool) -> None:
    """Train, and try the model on held-out frames. The exit status is 1 if it fails."""
    site = _open(site_dir)

    from seamwatch.files import refuse_foreign, write_atomically
    from seamwatch_calibration.progress import progress_bar
    from seamwatch_calibration.site.check import checking, report
    from seamwatch_calibration.text_table import text_table

    if page:
        refuse_foreign(page, report.SIGNATURE)
    with progress_bar("Training and checking") as progress:
        result = checking.run_check(site, progress)
    if page:
        write_atomically(page, report.as_html(site, result, language).encode())
    if as_json:
        click.echo(json.dumps({"passed": result.passed, **result.model_dump(exclude={"worst"})}))
    else:
        click.echo(text_table(report.table(result, language)))
        click.echo(
            "\n".join(["", report.verdict(result, language), *report.advice(result, language)])
        )
    sys.exit(0 if result.passed else 1)


@command.command()
@_SITE
def deploy(site_dir: Path) -> None:
    """Put the checked model and its geometry into service."""
    from seamwatch_calibration.site.release import deploying

    site = _open(site_dir)
    _print_in_service(site, deploying.deploy(site))


@command.command()
@_SITE
@click.option("--to", type=int, help="A release's number. By default the one before.")
def rollback(site_dir: Path, to: int | None) -> None:
    """Put an earlier model and geometry back into service."""
    from seamwatch_calibration.site.release import deploying

    site = _open(site_dir)
    if to is None and (earlier := deploying.unfinished_rollback(site)):
        click.echo(
            f"No daemon confirmed the rollback to release {earlier.restores}, so this repeats it. "
            "To go further back, name a release with --to.",
            err=True,
        )
    _print_in_service(site, deploying.roll_back(site, to=to))


@command.command()
@_SITE
@_JSON
def history(site_dir: Path, as_json: bool) -> None:
    """List what was deployed when. The last is in service."""
    from seamwatch.deployment import read_releases

    releases = read_releases(_open(site_dir).root)
    left_out = set() if as_json else {"scores"}
    _print_rows([release.model_dump(exclude=left_out) for release in releases], as_json)


@command.command()
@_SITE
@click.argument("archive", type=Path)
def backup(site_dir: Path, archive: Path) -> None:
    """Write the site as one zip file, without its key and recordings."""
    from seamwatch_calibration.site.release.archive import back_up

    written, damaged = back_up(_open(site_dir), archive)
    name = click.format_filename(written)
    if damaged:
        kept = " The earlier backup is kept." if written != archive else ""
        raise click.ClickException(f"{name} lacks these damaged files: {', '.join(damaged)}.{kept}")
    click.echo(f"Wrote {name}")


@command.command()
@_SITE
@click.argument("archive", type=Path)
@click.option(
    "--same-camera",
    is_flag=True,
    help="The camera has not moved since: also take the geometry, and deploy what was deployed.",
)
def restore(site_dir: Path, archive: Path, same_camera: bool) -> None:
    """Add a backup's frames and paint to the site. The geometry must be measured again."""
    from seamwatch_calibration.site.release.restoring import restore

    done = restore(_open(site_dir, create=True), archive, str(archive), same_camera=same_camera)
    click.echo("\n".join(done.lines("en", same_camera)))
    sys.exit(1 if done.damaged else 0)


@command.command()
@_SITE
@_JSON
def profile(site_dir: Path, as_json: bool) -> None:
    """Print the running daemon's face profile, by shield."""
    from seamwatch.control.client import NotRunning

    try:
        _print_rows(_open(site_dir).daemon.profile(), as_json)
    except NotRunning as error:
        raise click.ClickException(str(error)) from None


@command.command()
@_SITE
@_JSON
def clips(site_dir: Path, as_json: bool) -> None:
    """List the recorder's clips, newest first, each with its time, place and reason."""
    from seamwatch.errors import InputError
    from seamwatch_calibration.site.release.review import clip_facts, site_clips

    rows = []
    for path in site_clips(_open(site_dir)):
        try:
            rows.append({"path": click.format_filename(path), **clip_facts(path)})
        except InputError as error:
            click.echo(error, err=True)
    _print_rows(rows, as_json)


@command.command()
@_SITE
@click.argument("footage", type=Path)
@click.option("--release", type=int, help="A release's number. By default the model last checked.")
@_JSON
def replay(site_dir: Path, footage: Path, release: int | None, as_json: bool) -> None:
    """Replay a clip, a video or a folder of frames with one of the site's models."""
    from seamwatch.deciding.report import describe
    from seamwatch_calibration.site.release.review import replay_with

    for _, line in replay_with(_open(site_dir), footage, release):
        click.echo(json.dumps(line) if as_json else describe(line))
