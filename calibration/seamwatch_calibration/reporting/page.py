"""A report as a page that stands alone, with its CSV and JSON files."""

import json
import math
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from seamwatch.errors import InputError
from seamwatch.files import refuse_foreign
from seamwatch_bridge.settings import CONTACTS
from seamwatch_calibration.reporting import drawings
from seamwatch_calibration.reporting.cells import CUTS, SHARES
from seamwatch_calibration.reporting.findings import Disagreement, Findings, Spell
from seamwatch_calibration.reporting.record import reason_name
from seamwatch_calibration.reporting.unrolling import Unroller
from seamwatch_calibration.site.folder import store
from seamwatch_calibration.site.texts import Language, Phrase, say

_COLOURS = {
    "roof": (70, 230, 110),
    "floor": (255, 214, 10),
    "marker": (90, 210, 255),
    "cut": (255, 90, 80),
    "tape": (255, 255, 255),
}
_SIGNATURES = {
    ".html": rb'<meta name="generator" content="seamwatch report">',
    ".csv": rb"\Apass,time,position_m,length_m,",
    ".json": rb'\A\{\s*"generator": "seamwatch"',
}
_UNROLLED_MM = {False: 6_000_000, True: 1_000_000}
"""By whether the report spans more than a day."""


def check_output(page: Path) -> None:
    """Before the work, so that none of it is in vain."""
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{page}: not a page's name. End it with .html.")
    for suffix, signature in _SIGNATURES.items():
        refuse_foreign(page if suffix == ".html" else page.with_suffix(suffix), signature)


def write_report(findings: Findings, page: Path, language: Language) -> None:
    store(page.with_suffix(".json"), (json.dumps(findings.figures, indent=1) + "\n").encode())
    store(page.with_suffix(".csv"), _csv(findings).encode())
    store(page, as_html(findings, language).encode(errors="replace"))


def as_html(findings: Findings, language: Language, only_pass: int | None = None) -> str:
    """With `only_pass`, just the timeline and that pass, for the calibration tool's own page."""
    record, unroller = findings.record, Unroller(findings.record, findings.cells)
    most_mm = _UNROLLED_MM[bool(np.ptp(record.rows["time"]) > 86400)]
    passes = drawings.latest_passes(findings, most_mm) if only_pass is None else [only_pass]
    template = _templates().get_template("report.html" if only_pass is None else "figures.html")
    return template.render(
        language=language,
        say=lambda key, **values: say(key, language, **values),
        spoken=lambda phrase: phrase.spoken(language),
        duration=partial(duration, language),
        findings=findings,
        record=record,
        site=record.config.site.name,
        figures=findings.figures,
        errors=findings.tape_errors(),
        colours={name: "#{:02x}{:02x}{:02x}".format(*rgb) for name, rgb in _COLOURS.items()},
        drawings=drawings,
        reason_name=reason_name,
        passes=passes,
        pass_facts=partial(pass_facts, findings),
        strips=drawings.strips(findings, unroller, passes),
        disagreement_frame=partial(_disagreement_frame, unroller),
        spell_frame=partial(_spell_frame, unroller),
        assumptions=_assumptions(findings),
    )


def headlines(findings: Findings, language: Language) -> dict[str, str]:
    """The first screen's figures, by their names."""
    figures, found = findings.figures, {}
    for name in findings.record.watched:
        for way in ("time", "length"):
            if (share := figures[f"available_by_{way}"][name]) is not None:
                found[say(f"shift.{name}_by_{way}", language)] = f"{share:.1%}"
    if errors := findings.tape_errors():
        found[say("shift.from_tape", language)] = f"{errors['median']:.0f} mm"
    for key, name in (("stone", "stone_m3"), ("coal", "coal_left_m3")):
        if figures[name] is not None:
            found[say(f"shift.{key}", language)] = f"{figures[name]:.2f} m³"
    return found


def summary(findings: Findings, language: Language) -> str:
    return "\n".join(f"{name}: {value}" for name, value in headlines(findings, language).items())


def duration(language: Language, seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    key = "hours" if minutes >= 60 else "minutes" if minutes else "seconds"
    return say(f"shift.{key}", language, h=minutes // 60, m=minutes % 60, s=rest)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__package__, "templates")
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)


def pass_facts(findings: Findings, number: int) -> dict[str, Any]:
    table = findings.cells.table
    cells = table[slice(*table["pass"].searchsorted((number, number + 1)))]
    first, last = cells[cells["time"].argmin()], cells[cells["time"].argmax()]
    return {
        "number": number,
        "when": findings.record.when(first["time"]),
        "start": f"{first['position'] / 1000:.1f}",
        "end": f"{last['position'] / 1000:.1f}",
    }


def _disagreement_frame(unroller: Unroller, own: Disagreement) -> str | None:
    marks = (own.theirs_mm, _COLOURS[own.against]), (own.ours_mm, _COLOURS[own.contact])
    thumbnail = unroller.at_place(own.pass_number, own.position_mm)
    return unroller.frame(thumbnail, own.position_mm, marks)


def _spell_frame(unroller: Unroller, spell: Spell) -> str | None:
    middle_s = spell.start_s + spell.seconds / 2
    return unroller.frame(unroller.at_time(middle_s, spell.seconds / 2 + 1e-3))


def _assumptions(findings: Findings) -> list[Phrase]:
    record = findings.record
    offset = "offset" if record.config.face else "no_offset"
    phrases = [*record.notes, Phrase(f"basis.{offset}", mm=f"{record.offset_mm:.0f}")]
    phrases.append(Phrase("basis.available"))
    if findings.tape:
        phrases.append(Phrase("basis.tape"))
    if any(np.isfinite(own).any() for own in findings.overcut_mm.values()):
        phrases += [Phrase("basis.cut", web=findings.web_m), Phrase("basis.no_saving")]
    return phrases


def _csv(findings: Findings) -> str:
    """It holds no text of the user's, so no cell can be taken for a formula."""
    table = findings.cells.table
    table = table[np.argsort(table["time"], kind="stable")]

    def numbers(name: str, scale: float, decimals: int) -> list[str]:
        values = (table[name] / scale).tolist()
        return ["" if math.isnan(value) else f"{value:.{decimals}f}" for value in values]

    columns = {
        "pass": numbers("pass", 1, 0),
        "time": map(findings.record.when, table["time"].tolist()),
        **{f"{name}_m": numbers(name, 1000, 2) for name in ("position", "length")},
        **{f"{name}_mm": numbers(name, 1, 0) for name in (*CONTACTS, *CUTS)},
        **{name: numbers(name, 1, 2) for name in SHARES},
        "reason": map(cache(reason_name), table["reason"].tolist()),
    }
    return "".join(",".join(row) + "\n" for row in (columns, *zip(*columns.values(), strict=True)))
