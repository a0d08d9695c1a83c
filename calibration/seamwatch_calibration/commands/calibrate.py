"""`seamwatch calibrate`."""

from pathlib import Path

import click


@click.command("calibrate")
@click.argument("site_dir", type=Path)
@click.option(
    "--listen",
    metavar="HOST:PORT",
    help="One address of this computer, for a tablet. By default 127.0.0.1:8480.",
)
def command(site_dir: Path, listen: str | None) -> None:
    """Serve the browser tool that takes a site from its first picture to a checked model.

    SITE_DIR holds the daemon's seamwatch.toml. On a laptop it may be a new folder.
    """
    from seamwatch_calibration.site.priority import give_way

    give_way()

    from seamwatch_calibration.site.access import DEFAULT_ADDRESS
    from seamwatch_calibration.site.folder import Site
    from seamwatch_calibration.web.listening import listening

    with listening(listen or DEFAULT_ADDRESS) as listener:
        site = Site(site_dir, create=True)

        from seamwatch_calibration.web.server import serve

        serve(site, listener)
