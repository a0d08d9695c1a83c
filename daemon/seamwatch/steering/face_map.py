"""What is known of the face, how a pass's sightings add to it, and how an advance moves it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from seamwatch.steering.kalman import DRIFT_MM, Filter, Measurement
from seamwatch.steering.layout import FLOOR, MARKER, OUTWARD, ROOF, Layout
from seamwatch.steering.neighbours import Neighbours
from seamwatch.steering.pass_record import Kind, PassRecord
from seamwatch.vision.arrays import Array

MATCH_MM = 20.0
"""An edge this near to the height that the drum cut is the edge of the cut."""
NEVER = 1000
"""As an age."""
UNKNOWN, CANDIDATE, CONFIRMED, CERTAIN = range(4)
"""A line is confirmed when two passes agree, and certain while the camera names it a contact."""
_GATE = 4.0  # standard deviations
_BRIDGE_M = 1.1  # a sighting stands in for the cells this near that have none
SLOPE_MM_M = 15.0  # RMS, of a contact along the face
_DRUM_MM = 5.0  # the uncertainty of a drum's height
_UNSEEN_CUT_MM = 2 * DRIFT_MM  # how far the pans may have risen on a floor cut that we missed
_FIRST_MM = 60.0  # how far a line may lie from its first sighting, RMS


@dataclass(frozen=True)
class FaceMap:
    """Rows are the roof, the floor and, where there are three, the marker. Columns are cells."""

    filter: Filter
    support: Array
    """UNKNOWN to CERTAIN, (3, cells)."""
    age: Array
    """How many webs ago each line was seen, (3, cells)."""
    edge_age: Array
    """The same for coal up to the edge of the cut, if no rock has been seen since, (2, cells)."""
    last_cut_mm: Array
    """The edges of the last web's cut, (2, cells). NaN where unknown."""
    stepped_mm: Array
    """How far each cut has moved outwards, or else inwards, without proof, (2, cells)."""
    distance_mm: Array
    """From the marker up to each contact, where they were seen together, (2, cells)."""
    distance_age: Array

    @classmethod
    def blank(cls, cells: int) -> Self:
        def rows(count: int, value: float) -> Array:
            return np.full((count, cells), float(value))

        return cls(
            Filter.blank(cells),
            support=rows(3, UNKNOWN),
            age=rows(3, NEVER),
            edge_age=rows(2, NEVER),
            last_cut_mm=rows(2, np.nan),
            stepped_mm=rows(2, 0),
            distance_mm=rows(2, np.nan),
            distance_age=rows(2, NEVER),
        )

    def with_sightings(self, record: PassRecord, layout: Layout) -> FaceMap:
        """Each cell's sighting counts once, however many frames it came from."""
        state, support = self.filter.copy(), self.support.copy()
        age, edge_age, stepped = self.age.copy(), self.edge_age.copy(), self.stepped_mm.copy()
        seen = np.zeros(age.shape, bool)
        # The marker goes first: a bound is not Gaussian, and loses least after the heights.
        for line in (MARKER, ROOF, FLOOR):
            if not record.sightings[0, line].any():
                continue
            kind, sighting = _bridged(line, record, layout)
            thin, contact = kind == Kind.THIN, kind == Kind.CONTACT
            matches = (kind == Kind.EDGE) & (sighting.short_mm <= MATCH_MM)
            overrules = contact | (thin & (support[line] < CONFIRMED))
            restarts = np.where(
                support[line] == UNKNOWN, kind > 0, overrules & self._is_outlier(line, sighting)
            )
            state.restart(line, restarts, sighting.mm, _FIRST_MM**2)
            itself = state.update(line, kind > 0, sighting, -1 if line == FLOOR else 1) > 0.5
            if line != MARKER:
                # So near the edge, heights cannot tell rock from no rock, and the picture decides.
                itself = (itself & ~(restarts & matches)) | (thin & (sighting.short_mm <= MATCH_MM))
            seen[line] = contact | (itself & ~restarts)
            support[line] = np.select(
                [contact, restarts, seen[line] | ((kind > 0) & (support[line] == CERTAIN))],
                [CERTAIN, CANDIDATE, CONFIRMED],
                support[line],
            )
            age[line] = np.where(itself, sighting.lag, age[line])
            if line == MARKER:
                continue
            rock = itself | thin | contact
            edge = matches & ~rock
            edge_age[line] = np.select([edge, rock], [sighting.lag, NEVER], edge_age[line])
            # The picture now and then shows a strip of rock that is not there, but seldom twice.
            again = self.age[line] <= sighting.lag + 1
            proven = seen[line] & again & (sighting.short_mm > MATCH_MM)
            stepped[line, contact | np.where(stepped[line] > 0, proven, edge)] = 0
        together = seen[:MARKER] & seen[MARKER] & outranks_marker(support, layout)
        return FaceMap(
            state,
            support,
            age,
            edge_age,
            self.last_cut_mm,
            stepped,
            np.where(together, state.mean[:MARKER] - state.mean[MARKER], self.distance_mm),
            np.where(together, 0, self.distance_age),
        )

    def _is_outlier(self, line: int, sighting: Measurement) -> Array:
        expected, variance = self.filter.expect(line, sighting.lag)
        return np.asarray((sighting.mm - expected) ** 2 > _GATE**2 * (variance + sighting.noise))

    def advanced(self, cut_mm: Array, layout: Layout) -> FaceMap:
        """For the next web. The pans move onto the floor that was cut, and so does the datum."""
        pans_mm, most_age = layout.settings.pans_mm, layout.settings.max_age_passes
        known = ~np.isnan(cut_mm[FLOOR])
        rise_mm = np.where(known, cut_mm[FLOOR] - pans_mm, 0)
        outward_mm = np.nan_to_num(OUTWARD * (cut_mm - self.last_cut_mm))
        # Moving with the other cut is no step: the two contacts rise and fall together.
        shared = (self.support[:MARKER] >= CONFIRMED)[::-1] | (outward_mm < 0)
        stepped = self.stepped_mm + outward_mm + outward_mm[::-1] * shared
        newest = self.age.copy()
        newest[:MARKER] = np.minimum(self.age[:MARKER], self.edge_age)
        return FaceMap(
            self.filter.advanced(rise_mm, np.where(known, _DRUM_MM, _UNSEEN_CUT_MM) ** 2),
            np.where(newest > most_age, UNKNOWN, self.support),
            _older(self.age),
            _older(self.edge_age),
            np.where(known, cut_mm - rise_mm, np.nan),
            stepped,
            self.distance_mm,
            _older(self.distance_age),
        )

    def doubted(self) -> FaceMap:
        """The position may have slipped, so each place must be cut and seen again."""
        state = self.filter.copy()
        state.covariance[: MARKER + 1, : MARKER + 1] += _UNSEEN_CUT_MM**2
        return replace(
            self,
            filter=state,
            support=np.minimum(self.support, CANDIDATE),
            edge_age=np.full_like(self.edge_age, NEVER),
            last_cut_mm=np.full_like(self.last_cut_mm, np.nan),
            distance_age=np.full_like(self.distance_age, NEVER),
        )


def outranks_marker(support: Array, layout: Layout) -> Array:
    """Where coal is to be left, thin rock near the edge is more likely a plate or a band."""
    return np.asarray((support[:MARKER] == CERTAIN) | (layout.coal_mm <= 0))


def _bridged(line: int, record: PassRecord, layout: Layout) -> tuple[Array, Measurement]:
    """A line's sightings, and their kinds. The nearest one fills a short gap."""
    kind, _, _, short_mm, *_ = record.sightings[:, line]
    at_edge = (kind == Kind.EDGE) | ((kind == Kind.THIN) & (short_mm <= MATCH_MM))
    # Where coal is to be left, coal at the edge is what is expected, and would only push.
    leaves_coal = line != MARKER and layout.coal_mm[line, 0] > 0
    near = Neighbours.among((kind > Kind.COVERED) & ~(at_edge & leaves_coal))
    away_m = near.away * layout.cell_m
    kind, mm, sigma, short_mm, lag, _ = record.sightings[:, line, near.nearest]
    noise = sigma**2 + _DRUM_MM**2 + (SLOPE_MM_M * away_m) ** 2
    doubtful = (kind != Kind.CONTACT) & (line != MARKER)
    return kind * (away_m <= _BRIDGE_M), Measurement(
        mm, noise, lag, np.nan_to_num(short_mm), doubtful
    )


def _older(age: Array) -> Array:
    return np.asarray(np.minimum(age + 1, NEVER))
