"""The schema as a list of settings, for suggestions and for the manual."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from seamwatch.config.schema import Config
from seamwatch.config.values import Address, Section

Key = tuple[str, ...]


def section_of(field: FieldInfo) -> type[Section] | None:
    kinds = (field.annotation, *get_args(field.annotation))
    return next((k for k in kinds if isinstance(k, type) and issubclass(k, Section)), None)


def all_fields(section: type[Section] = Config, at: Key = ()) -> Iterator[tuple[Key, FieldInfo]]:
    """Every key and every section, in the order of the schema."""
    for name, field in section.model_fields.items():
        yield (*at, name), field
        if inner := section_of(field):
            yield from all_fields(inner, (*at, name))


def as_toml(value: Any) -> str:
    plain = str(value) if isinstance(value, Path | Address) else value
    return json.dumps(plain, ensure_ascii=False, default=str)


def _allowed(field: FieldInfo) -> str:
    if get_origin(field.annotation) is Literal:
        return ", ".join(f"`{as_toml(choice)}`" for choice in get_args(field.annotation))
    bounds = {
        name: getattr(rule, name)
        for rule in field.metadata
        for name in ("ge", "gt", "le")
        if hasattr(rule, name)
    }
    if "le" not in bounds:
        return ""
    return f"{bounds['ge']} to {bounds['le']}" if "ge" in bounds else f"up to {bounds['le']}"


def markdown() -> str:
    """One table for each section."""
    head = ["| Key | Default | Allowed | Meaning |", "|---|---|---|---|"]
    lines = ["### Before any section", "", *head]
    for key, field in all_fields():
        if section_of(field):
            if field.description:
                lines += ["", f"### [{'.'.join(key)}]", "", field.description, "", *head]
            continue
        default = "" if field.default is None else f"`{as_toml(field.default)}`"
        default = "required" if field.is_required() else default
        lines.append(f"| `{key[-1]}` | {default} | {_allowed(field)} | {field.description} |")
    return "\n".join(lines) + "\n"
