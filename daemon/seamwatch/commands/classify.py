"""`seamwatch classify`"""

import json
from pathlib import Path

import click


@click.command("classify")
@click.option("--model", "model_path", required=True, type=Path, help="A trained model file.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object for each picture.")
@click.argument("paths", nargs=-1, required=True, type=Path)
def command(model_path: Path, as_json: bool, paths: tuple[Path, ...]) -> None:
    """Give each picture one label. A path may be a folder."""
    from seamwatch.images import expand_paths, read_colour, read_grey
    from seamwatch.vision.classify.model_file import load_model

    pictures = expand_paths(paths)
    recogniser = load_model(model_path).recogniser
    read = read_colour if recogniser.sees_colour else read_grey
    for path in pictures:
        image = read(path)
        scores = recogniser.score(image)
        label, confidence = recogniser.classes[scores.argmax()], float(scores.max())
        sure = recogniser.is_sure(image, scores)
        if as_json:
            answer = {"label": label, "confidence": round(confidence, 4), "sure": sure}
            click.echo(json.dumps({"path": str(path), **answer}))
        else:
            doubt = "" if sure else "\tnot sure"
            click.echo(f"{click.format_filename(path)}\t{label}\t{confidence:.2f}{doubt}")
