"""Reading the file, and saying in one line what is wrong with it."""

import difflib
import re
import tomllib
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from seamwatch.config.reference import Key, all_fields, as_toml, section_of
from seamwatch.config.schema import Config
from seamwatch.errors import InputError, unreadable
from seamwatch.runtime_paths import find_config

MAX_KILOBYTES = 256

_WANTED = {
    "bool_type": "true or false, without quotes",
    "float_type": "a number, without quotes or a unit",
    "int_type": "a whole number, without quotes or a unit",
    "string_type": "text in quotes",
    "tuple_type": "a list in square brackets",
}


def load_config(path: Path) -> Config:
    """`path` is the file, or the site folder that holds `seamwatch.toml`."""
    path = find_config(path)
    try:
        if path.stat().st_size > MAX_KILOBYTES * 1024:
            raise InputError(f"{path}: over {MAX_KILOBYTES} kB, so not settings. Check the path.")
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise unreadable(path, error) from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}. {_syntax_cure(text, str(error))}.") from None
    except RecursionError, ValueError:
        raise InputError(f"{path}: is not settings. Check the path.") from None
    try:
        return Config.model_validate(table, context={"path": path, "folder": path.parent})
    except ValidationError as error:
        # A misspelt key also leaves a required one missing, and the spelling is the cause.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise InputError(f"{path}: {_explain(first)}") from None


def _syntax_cure(text: str, error: str) -> str:
    """The line itself is never shown, as it may hold a password."""
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
    line = line.partition("#")[0]
    if "twice" in error or "overwrite" in error:
        return "Give each key and each section once"
    if odd := re.search(r"[“”‘’＝，：［］＃\u00a0\u3000]", line):
        return f"Retype U+{ord(odd[0]):04X} ({odd[0]}) as a plain ASCII sign"
    if "\\" in line:
        return "Write paths with / in place of \\"
    if re.search(r"=\s*-?\d+,\d", line):
        return "Write numbers with a decimal point, and no commas"
    return "Write key = value, with text in quotes, numbers bare, and true or false in lower case"


def _explain(error: ErrorDetails) -> str:
    key = tuple(part for part in error["loc"] if isinstance(part, str))
    name, kind = ".".join(key), error["type"]
    if kind == "extra_forbidden":
        shown = name if name.isprintable() else as_toml(name)
        return f"{shown} is not a setting. {_suggest(key)}"
    field = dict(all_fields()).get(key)
    if field is None:
        return f"{error['msg'].removeprefix('Value error, ')}."
    if section_of(field):
        if kind != "value_error":
            return f"{name} is a section. Write [{name}] on a line of its own, and its keys below."
        return f"[{name}] {error['msg'].removeprefix('Value error, ')}."
    meaning = str(field.description).replace("`", "")
    if kind == "missing" and len(key) == len(error["loc"]):
        return f"[{'.'.join(key[:-1])}] needs {key[-1]}. {meaning}."
    if kind in ("missing", "too_long"):
        return f"{name} has the wrong number of values. {meaning}."
    if kind == "tuple_type" and len(key) < len(error["loc"]):
        return f"{name} is a list of boxes. Use two pairs of brackets, such as [[0, 0, 180, 24]]."
    problem = re.sub(r"^Value error, ", "", error["msg"]).replace("Input should", "must")
    if kind in _WANTED:
        problem = f"must be {_WANTED[kind]}"
    given = error["input"]
    # Text is never repeated: a URL with a password may have been put under any key.
    return f"{name} {problem}{f', not {given}' if type(given) in (int, float) else ''}."


def _suggest(key: Key) -> str:
    fields = dict(all_fields())
    section, word = key[:-1], key[-1].strip().lower().replace("-", "_")
    siblings = [known[-1] for known in fields if known[:-1] == section]
    homes = [known[:-1] for known in fields if known[-1] == word]
    if homes and word not in siblings:
        places = (f"under [{'.'.join(home)}]" if home else "above every section" for home in homes)
        return f"It belongs {' or '.join(places)}."
    close = [known for known in siblings if known.startswith(f"{word}_")]
    close += difflib.get_close_matches(word, siblings, n=1)
    return f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(siblings)}."
