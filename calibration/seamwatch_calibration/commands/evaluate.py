"""`seamwatch evaluate`"""

import json
from pathlib import Path

import click


@click.command("evaluate")
@click.option("--model", "model_path", required=True, type=Path, help="A trained model file.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object.")
@click.argument("folders", nargs=-1, required=True, type=Path)
def command(model_path: Path, as_json: bool, folders: tuple[Path, ...]) -> None:
    """Score a model on labelled pictures."""
    from seamwatch.vision.classify.model_file import load_model
    from seamwatch_calibration.evaluation import evaluate
    from seamwatch_calibration.labelled import load_labelled

    recogniser = load_model(model_path).recogniser
    scores = evaluate(recogniser, load_labelled(folders, recogniser.classes))
    table = "\n".join(f"{name:10}{score:.3f}" for name, score in scores.items())
    click.echo(json.dumps(scores) if as_json else table)
