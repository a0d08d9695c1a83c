"""All that steering remembers, and the cuts that follow from it."""

from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from seamwatch.steering.face_map import FaceMap
from seamwatch.steering.layout import MARKER, Layout
from seamwatch.steering.pass_record import PassRecord
from seamwatch.steering.plan import Plan, plan, tapered
from seamwatch.steering.position import PositionCheck
from seamwatch.vision.arrays import Array
from seamwatch_bridge.steering import Basis

KEPT_PASSES = 6
TRACED = ("roof", "floor", "marker", "roof_cut", "floor_cut")


@dataclass
class Memory:
    before: FaceMap
    """As it was when this pass began."""
    record: PassRecord
    past: Array
    """The `trace` of each of the last passes, oldest first: (passes, 5, cells)."""
    pass_number: int | None = None
    travel_cm: float = 0.0
    """On this pass."""
    position: PositionCheck = field(default_factory=PositionCheck)
    emptied: Basis = Basis.NOT_SEEN
    """What a cell says until something is seen there."""

    @classmethod
    def blank(cls, cells: int, why: Basis = Basis.NOT_SEEN) -> Memory:
        past = np.zeros((0, len(TRACED), cells))
        return cls(FaceMap.blank(cells), PassRecord.blank(cells), past, emptied=why)

    def copy(self) -> Memory:
        """Quick, as only the record is ever changed in place."""
        record = PassRecord(self.record.cut_mm.copy(), self.record.sightings.copy())
        return replace(self, record=record, position=copy(self.position))


class Outlook:
    """What follows from the memory. Each part is worked out when it is first asked for."""

    def __init__(self, memory: Memory, layout: Layout) -> None:
        self._memory, self._layout = memory, layout

    @cached_property
    def face(self) -> FaceMap:
        return self._memory.before.with_sightings(self._memory.record, self._layout)

    @cached_property
    def plan(self) -> Plan:
        return plan(self.face, self._layout)

    def next_cut(self) -> Plan:
        """For the next web where a drum has passed, and for this web elsewhere."""
        cut_mm, layout = self._memory.record.cut_mm, self._layout
        passed = ~np.isnan(cut_mm).all(0)
        pairs = zip(plan(self.face.advanced(cut_mm, layout), layout), self.plan, strict=True)
        joined = Plan(*(np.where(passed, then, now) for then, now in pairs))
        return joined._replace(move_mm=tapered(joined.move_mm, layout))


def trace(face: FaceMap, record: PassRecord) -> Array:
    """A pass as it is drawn: each line where it was seen in this web or the last, and the cuts."""
    seen_mm = np.where(face.age <= 1, face.filter.mean[: MARKER + 1], np.nan)
    return np.concatenate([seen_mm, record.cut_mm])
