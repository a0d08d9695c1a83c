"""`seamwatch train`"""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from seamwatch.errors import InputError
from seamwatch.vision.classify.methods import DEFAULT_METHOD, method_names

if TYPE_CHECKING:
    from seamwatch.vision.classify.model_file import Model


@click.command("train")
@click.argument("folders", nargs=-1, required=True, type=Path)
@click.option("-o", "--output", required=True, type=Path, help="The model file to write.")
@click.option(
    "--method", default=DEFAULT_METHOD, show_default=True, help=f"{', '.join(method_names())}."
)
@click.option("--seed", default=0, type=click.IntRange(0, 2**32 - 1), help="Default 0.")
@click.option("--set", "pairs", multiple=True, metavar="NAME=VALUE", help="A method's setting.")
@click.option("--auxiliary", type=Path, help="A folder of unlabelled pictures, for lcsl.")
def command(
    folders: tuple[Path, ...],
    output: Path,
    method: str,
    seed: int,
    pairs: tuple[str, ...],
    auxiliary: Path | None,
) -> None:
    """Train a model on labelled pictures, and score it on held-out ones."""
    from seamwatch.files import refuse_foreign
    from seamwatch.images import expand_paths, read_grey
    from seamwatch.vision.classify.model_file import SIGNATURE, save_model
    from seamwatch_calibration.labelled import load_labelled
    from seamwatch_calibration.progress import progress_bar
    from seamwatch_calibration.training import train_model

    if output.is_dir() or not os.access(output.parent, os.W_OK):
        raise InputError(f"{output}: cannot be written. Name a file in a folder that exists.")
    refuse_foreign(output, SIGNATURE)
    settings = {name.strip(): value.strip() for name, _, value in (p.partition("=") for p in pairs)}
    unlabelled = [partial(read_grey, path) for path in expand_paths(filter(None, [auxiliary]))]
    with progress_bar(f"Training {method}") as progress:
        model = train_model(load_labelled(folders), method, seed, settings, unlabelled, progress)
    save_model(model, output)
    click.echo(f"Wrote {click.format_filename(output)}: {_describe(model)}")


def _describe(model: Model) -> str:
    record = model.record
    classes = ", ".join(model.recogniser.classes)
    lines = [f"{record.method} on {record.training_images} pictures of {classes}"]
    scores = ", ".join(f"{name} {score:.3f}" for name, score in record.held_out.items())
    lines.append(f"Held out ({record.held_out_images} pictures): {scores or 'no score'}")
    if check := record.dust_check:
        lines += [
            f"Dust check {'passed' if check.passed else 'FAILED'}. {check.verdict}",
            f"  confident, right: {check.clear_useful:.0%} clear, {check.dust_useful:.0%} in dust",
            f"  confident, wrong: {check.clear_wrong:.1%} clear, {check.dust_wrong:.1%} in dust",
        ]
        if not check.passed:
            lines.append("The daemon gives the PLC nothing valid from this model.")
    return "\n".join(lines)
