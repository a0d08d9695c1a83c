"""The figures of a report."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from seamwatch.vision.arrays import Array
from seamwatch_bridge.settings import CONTACTS
from seamwatch_calibration.reporting import USUAL_WEB_M
from seamwatch_calibration.reporting.cells import Cells, durations
from seamwatch_calibration.reporting.record import NO_RECORD, Record, reason_name
from seamwatch_calibration.reporting.tape import TapePoint, compare

_OUTWARDS = {"roof": 1, "floor": -1}
_SHOWN = 4
_SHORTEST_SPELL_S = 2.0
_APART_MM = 2000.0


class Spell(NamedTuple):
    """A time with no height."""

    start_s: float
    seconds: float
    reason: int
    """The one that held longest."""


class Disagreement(NamedTuple):
    against: str
    """Either "tape" or "cut"."""
    contact: str
    pass_number: int
    position_mm: float
    ours_mm: float
    theirs_mm: float


class Findings:
    def __init__(
        self, record: Record, tape: Sequence[TapePoint] = (), web_m: float = USUAL_WEB_M
    ) -> None:
        self.record, self.web_m, self.cells = record, web_m, Cells(record)
        self.tape = compare(tape, record, self.cells)
        self.seconds = durations(record.rows)
        table = self.cells.table
        self.overcut_mm = {
            name: way * (table[f"{name}_cut"] - table[name]) for name, way in _OUTWARDS.items()
        }
        """For each cell: stone cut if positive, coal left if negative, NaN if unknown."""

    def volumes_m3(self, contact: str) -> tuple[Array, Array]:
        """Stone cut and coal left, in each cell."""
        area_m2 = np.nan_to_num(self.overcut_mm[contact]) * self.cells.table["length"] / 1e6
        return area_m2.clip(0) * self.web_m, -area_m2.clip(None, 0) * self.web_m

    def tape_errors(self) -> dict[str, float] | None:
        errors = np.array([own.error_mm for own in self.tape if own.error_mm is not None])
        if not len(errors):
            return None
        sizes = np.abs(errors)
        return {
            "count": len(errors),
            "median": float(np.median(sizes)),
            "worst": sizes.max(),
            "mean": errors.mean(),
        }

    def by_reason(self) -> list[tuple[int, float]]:
        """Seconds, the most first."""
        totals = np.bincount(self.record.rows["reason"].clip(0), self.seconds)
        return [(int(code), float(totals[code])) for code in np.argsort(-totals) if totals[code]]

    def blind_spells(self) -> list[Spell]:
        rows = self.record.rows
        seen = np.any([np.isfinite(rows[name]) for name in self.record.watched], axis=0)
        blind = ~seen & (rows["reason"] != NO_RECORD)
        starts, ends = np.flatnonzero(np.diff(blind, prepend=False)).reshape(-1, 2).T
        lengths = rows["time"][ends] - rows["time"][starts]
        spells = []
        for index in np.argsort(-lengths)[:_SHOWN]:
            own = slice(starts[index], ends[index])
            reason = int(np.bincount(rows["reason"][own], self.seconds[own]).argmax())
            spells.append(Spell(float(rows["time"][own.start]), float(lengths[index]), reason))
        return [spell for spell in spells if spell.seconds >= _SHORTEST_SPELL_S]

    def disagreements(self) -> list[Disagreement]:
        """The worst with the tape, and then the worst with the cut, each at another place."""
        taped = [
            Disagreement(
                "tape", at.contact, number, at.position_mm, at.height_mm + error, at.height_mm
            )
            for at, error, number in self.tape
            if error is not None and number is not None
        ]
        taped.sort(key=lambda own: -abs(own.ours_mm - own.theirs_mm))
        table, cuts = self.cells.table, list[Disagreement]()
        sizes = np.abs(np.nan_to_num([*self.overcut_mm.values()]))
        while len(cuts) < _SHOWN and sizes.any():
            side, index = np.unravel_index(sizes.argmax(), sizes.shape)
            name, cell = CONTACTS[side], table[int(index)]
            number, place_mm = int(cell["pass"]), float(cell["position"])
            heights = float(cell[name]), float(cell[f"{name}_cut"])
            cuts.append(Disagreement("cut", name, number, place_mm, *heights))
            sizes[
                :, (table["pass"] == number) & (abs(table["position"] - place_mm) < _APART_MM)
            ] = 0
        return taped[:_SHOWN] + cuts

    @cached_property
    def figures(self) -> dict[str, Any]:
        """What the JSON file holds."""
        record, rows, table = self.record, self.record.rows, self.cells.table
        lengths, sides = table["length"], CONTACTS[:2]
        compared = {name: np.isfinite(self.overcut_mm[name]) for name in sides}
        volumes = {name: [own.sum() for own in self.volumes_m3(name)] for name in sides}

        def volume(kind: int, names: Sequence[str]) -> float | None:
            known = any(compared[name].any() for name in names)
            return round(float(sum(volumes[name][kind] for name in names)), 3) if known else None

        return {
            "generator": "seamwatch",
            "available_by_time": {
                name: _mean(np.isfinite(rows[name]), self.seconds) for name in sides
            },
            "available_by_length": {name: _mean(table[f"{name}_share"], lengths) for name in sides},
            "survey_errors_mm": [own.error_mm for own in self.tape],
            "stone_m3": volume(0, sides),
            "coal_left_m3": volume(1, sides),
            "cut": {
                name: {
                    "stone_m3": volume(0, [name]),
                    "coal_left_m3": volume(1, [name]),
                    "compared_m": round(float(lengths[compared[name]].sum()) / 1000, 1),
                }
                for name in sides
            },
            "web_m": self.web_m,
            "start": record.when(rows["time"][0]),
            "end": record.when(rows["time"][-1]),
            "recorded_s": round(float(self.seconds.sum()), 1),
            "unrecorded_s": round(float(np.ptp(rows["time"]) - self.seconds.sum()), 1),
            "travel_m": round(float(lengths.sum()) / 1000, 1),
            "passes": len(np.unique(table["pass"])),
            "seconds_by_reason": {reason_name(code): round(s, 1) for code, s in self.by_reason()},
            "blind_spells": [
                {"start": record.when(at), "seconds": round(long, 1), "reason": reason_name(code)}
                for at, long, code in self.blind_spells()
            ],
            **record.facts,
            "warnings": [phrase.spoken("en") for phrase in record.warnings],
        }


def _mean(values: Array, weights: Array) -> float | None:
    return round(float(np.average(values, weights=weights)), 4) if weights.any() else None
