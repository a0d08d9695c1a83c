"""Keeps the face map up with the shearer and the camera, and answers the bridge from it."""

import math

import numpy as np

from seamwatch.steering.face_map import MATCH_MM, FaceMap
from seamwatch.steering.layout import CELLS_PER_SHIELD, FLOOR, MARKER, OUTWARD, ROOF, Layout
from seamwatch.steering.memory import KEPT_PASSES, Memory, Outlook, trace
from seamwatch.steering.pass_record import Kind, PassRecord, Sighting
from seamwatch.steering.position import Fix
from seamwatch_bridge.codes import Reason
from seamwatch_bridge.decision import Decision
from seamwatch_bridge.plc_inputs import LAPSE_S, Shearer
from seamwatch_bridge.registers import UNKNOWN, Status
from seamwatch_bridge.steering import Advice, Basis

_UNNAMED_MM = 50.0
"""The recogniser judges cells of 40 mm, and may take a thinner strip of rock for machinery."""
_MOST_MISSED = 8  # passes: after so many, nothing is fresh enough to be used
_MOST_LENGTHS = 3  # of the face, for one web: there and back, with shuffles at both ends


class Steerer:
    """The bridge's `Steering`. Not thread-safe: the exchange holds the lock."""

    def __init__(self, layout: Layout, memory: Memory | None = None) -> None:
        self.layout, self.memory = layout, memory or Memory.blank(layout.cells)
        self.changes = 0
        """It rises whenever there is something new to save."""
        self._outlook = Outlook(self.memory, layout)
        self._corrections: list[tuple[Advice, Advice]] | None = None
        self._last: tuple[float, int] | None = None
        """The time and position of the PLC's last write, if the map could be drawn by it."""
        self._drawing_since_s = math.inf
        self._previous: tuple[FaceMap, PassRecord] | None = None
        """The pass before this one, in case its last sightings are retracted."""

    def configure(self, layout: Layout) -> None:
        """Take up settings with the same signature."""
        self.layout = layout
        self._changed()

    def follow(self, time_s: float, shearer: Shearer) -> None:
        position_cm, speed_mm_s, drum_1_mm, drum_2_mm, pass_number = shearer
        memory, last, self._last = self.memory, self._last, None
        if position_cm is None or speed_mm_s is None:
            return
        fix = memory.position.check(time_s, position_cm, speed_mm_s)
        if fix is Fix.SHIFTED:
            self._doubt()
        if fix is Fix.SUSPECT or drum_1_mm is None or drum_2_mm is None or pass_number is None:
            return
        self._last = time_s, position_cm
        if pass_number != memory.pass_number:
            self._advance_to(pass_number)
        elif last and fix is Fix.SOUND and time_s - last[0] < LAPSE_S:
            memory.travel_cm += abs(speed_mm_s) / 10 * (time_s - last[0])
            if memory.record.cut(self.layout, last[1], position_cm, (drum_1_mm, drum_2_mm)):
                self._corrections = None
            self.changes += position_cm != last[1]
            return
        self._drawing_since_s = time_s

    def see(self, decision: Decision, told: Status) -> None:
        time_s, position_cm, record = decision.captured_s, told.position_cm, self.memory.record
        if self._last is None or time_s is None or position_cm is None:
            return
        if not self._drawing_since_s <= time_s < self._last[0] + LAPSE_S:
            return
        cell = self.layout.cell(position_cm)
        if record.move_camera(cell):
            self._changed()
        if cell is not None:
            for line, kind, mm, sigma_mm in _lines(decision, told):
                short_mm, lag = self._against_cut(line, mm, position_cm)
                kind = kind if line == MARKER else _screened(kind, short_mm, self.layout)
                record.add(line, position_cm, Sighting(kind, mm, sigma_mm, short_mm, lag, time_s))

    def retract(self, since_s: float) -> None:
        memory = self.memory
        memory.record.retract(since_s)
        if self._previous and self._previous[1].sightings[-1].max() >= since_s:
            before, record = self._previous
            record.retract(since_s)
            face = before.with_sightings(record, self.layout)
            memory.before = face.advanced(record.cut_mm, self.layout)
            memory.past = np.concatenate([memory.past[:-1], [trace(face, record)]])
        self._changed()

    @property
    def refusal(self) -> Basis | None:
        if self.memory.position.suspect:
            return Basis.POSITION_JUMPED
        layout = self.layout
        length_cm = 100 * layout.cells * layout.cell_m + abs(np.subtract(*layout.offsets_cm))
        return Basis.PASS_STUCK if self.memory.travel_cm > _MOST_LENGTHS * length_cm else None

    def targets(self, position_cm: float) -> tuple[Advice, ...]:
        return tuple(
            self._target(side, position_cm + offset_cm, radius_mm)
            for side in (ROOF, FLOOR)
            for offset_cm, radius_mm in zip(
                self.layout.offsets_cm, self.layout.radii_mm, strict=True
            )
        )

    def corrections(self) -> list[tuple[Advice, Advice]]:
        if self._corrections is None:
            cut, centres = (
                self._outlook.next_cut(),
                np.s_[:, CELLS_PER_SHIELD // 2 :: CELLS_PER_SHIELD],
            )
            columns = (rows[centres].tolist() for rows in (cut.basis, cut.move_mm, cut.sigma_mm))
            roof, floor = (
                map(self._advice, *side, strict=True) for side in zip(*columns, strict=True)
            )
            self._corrections = list(zip(roof, floor, strict=True))
        return self._corrections

    def _target(self, side: int, position_cm: float, radius_mm: float) -> Advice:
        if (cell := self.layout.cell(position_cm)) is None:
            return Advice(Basis.OFF_FACE)
        cut, last_mm = self._outlook.plan, self.memory.before.last_cut_mm[side]
        edge_mm = self.layout.between(position_cm, lambda at: last_mm[at] + cut.move_mm[side, at])
        centre_mm = edge_mm - OUTWARD[side, 0] * radius_mm
        return self._advice(cut.basis[side, cell], centre_mm, cut.sigma_mm[side, cell])

    def _advice(self, code: int, mm: float, sigma_mm: float) -> Advice:
        basis = Basis(code)
        if not basis.valid:
            return Advice(self.memory.emptied if basis is Basis.NOT_SEEN else basis)
        return Advice(basis, round(mm), None if math.isnan(sigma_mm) else math.ceil(sigma_mm))

    def _against_cut(self, line: int, mm: float, position_cm: int) -> tuple[float, int]:
        """How far a height falls short of the edge of the cut, and which web the face there is."""
        cut_mm, layout = self.memory.record.cut_mm, self.layout
        roof_mm, floor_mm = cut_mm[:, layout.cell(position_cm)]
        if line == MARKER:
            by_upper_drum = mm > roof_mm - 2 * min(layout.radii_mm)
            return 0.0, int(not by_upper_drum and math.isnan(floor_mm))
        lag = math.isnan((roof_mm, floor_mm)[line])
        if lag and line == FLOOR:
            return mm - layout.settings.pans_mm, 1
        edges_mm = (self.memory.before.last_cut_mm if lag else cut_mm)[line]
        return OUTWARD[line, 0] * (layout.between(position_cm, edges_mm.item) - mm), int(lag)

    def _advance_to(self, pass_number: int) -> None:
        memory = self.memory
        webs = 0 if memory.pass_number is None else (pass_number - memory.pass_number) % UNKNOWN
        for _ in range(min(webs, _MOST_MISSED)):
            memory.record.move_camera(None)
            face = memory.before.with_sightings(memory.record, self.layout)
            self._previous = memory.before, memory.record
            memory.past = np.concatenate([memory.past, [trace(face, memory.record)]])[-KEPT_PASSES:]
            memory.before = face.advanced(memory.record.cut_mm, self.layout)
            memory.record = PassRecord.blank(self.layout.cells)
        memory.pass_number, memory.travel_cm = pass_number, 0.0
        if len(memory.past) > 1:
            memory.emptied = Basis.NOT_SEEN
        self._changed()

    def _doubt(self) -> None:
        memory = self.memory
        memory.before = memory.before.with_sightings(memory.record, self.layout).doubted()
        memory.record, self._previous = PassRecord.blank(self.layout.cells), None
        self._changed()

    def _changed(self) -> None:
        self._outlook, self._corrections = Outlook(self.memory, self.layout), None
        self.changes += 1


def _screened(kind: Kind, short_mm: float, layout: Layout) -> Kind:
    """Thicker rock would have been named as such, so something else ends the coal."""
    thickest_mm = _UNNAMED_MM if kind is Kind.EDGE else layout.thickest_band_mm + MATCH_MM
    return kind if kind is Kind.CONTACT or -MATCH_MM <= short_mm <= thickest_mm else Kind.COVERED


def _lines(decision: Decision, told: Status) -> list[tuple[int, Kind, float, float]]:
    """What is valid in `told`: the line, its kind, its height and its uncertainty."""
    found: list[tuple[int, Kind, float, float]] = []
    contacts = (told.roof_mm, told.roof_sigma_mm), (told.floor_mm, told.floor_sigma_mm)
    for side, gap in enumerate((decision.roof_gap, decision.floor_gap)):
        (mm, sigma_mm), (reason, end_mm) = contacts[side], told.gaps[side]
        if mm is not None and sigma_mm is not None:
            found.append((side, Kind.CONTACT, mm, sigma_mm))
        elif end_mm is not None and gap.coal_ends:
            kind = Kind.EDGE if reason is Reason.COAL_TO_EDGE else Kind.THIN
            found.append((side, kind, end_mm, gap.coal_ends.sigma_mm))
    if told.marker_mm is not None and decision.marker:
        found.append((MARKER, Kind.THIN, told.marker_mm, decision.marker.sigma_mm))
    return found
