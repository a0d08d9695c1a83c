"""From the face map to the next cut: how far each cut may move, and on what basis."""

from typing import NamedTuple

import numpy as np

from seamwatch.steering.face_map import (
    CANDIDATE,
    CERTAIN,
    CONFIRMED,
    MATCH_MM,
    NEVER,
    SLOPE_MM_M,
    FaceMap,
    outranks_marker,
)
from seamwatch.steering.kalman import DRIFT, OWN_MM
from seamwatch.steering.layout import CELLS_PER_SHIELD, FLOOR, MARKER, OUTWARD, ROOF, Layout
from seamwatch.steering.neighbours import Neighbours
from seamwatch.vision.arrays import Array
from seamwatch_bridge.steering import Basis

_SMOOTHING = np.array([1.0, 2.0, 3.0, 4.0, 5.0, 4.0, 3.0, 2.0, 1.0])  # over about one shield
_MOST_RETREAT_MM = 100.0  # from thin rock, until the edge of the cut or the contact is seen
_LEAD = 0.3  # in webs: a cut that has fallen behind a trend catches up only slowly
_NEWEST = 2  # in webs: a camera ahead of a drum has not seen that drum's last cut


class Plan(NamedTuple):
    """Rows are the roof and the floor, and columns are cells."""

    basis: Array
    sigma_mm: Array
    """NaN where the contact's height is not known, as for some steps."""
    move_mm: Array
    """Upwards from the last cut, and 0 where the basis is not valid."""


def plan(face: FaceMap, layout: Layout) -> Plan:
    settings, most_variance = layout.settings, layout.rules.max_sigma_mm**2
    age, support = face.age[:MARKER], face.support[:MARKER]
    own_mm = face.filter.mean[:MARKER]
    own_variance = np.array([face.filter.variance(side) for side in (ROOF, FLOOR)])
    sure = (support >= CONFIRMED) & (own_variance <= most_variance)
    marker_mm, marker_variance = _by_marker(face, layout)

    def outward(contact_mm: Array) -> Array:
        return np.asarray(np.nan_to_num(OUTWARD * (contact_mm - face.last_cut_mm) - layout.coal_mm))

    at_edge = face.edge_age <= _NEWEST
    by_edge = at_edge.copy()
    by_contact = sure & (age <= settings.max_age_passes) & ~by_edge
    better = by_contact & (age <= face.age[MARKER] + 1) & outranks_marker(face.support, layout)
    by_marker = (marker_variance <= most_variance) & ~better

    own = outward(own_mm + _LEAD * face.filter.mean[DRIFT])
    # A move outwards is a step into the unknown, except as far as the other contact leads the way.
    led = (-own * ((support >= CONFIRMED) & (age <= _NEWEST)))[::-1].clip(min=0)
    steps_left = (settings.max_steps_mm - face.stepped_mm).clip(min=0)
    step = np.minimum(steps_left, settings.step_mm) * at_edge
    most = led + np.where(face.edge_age < NEVER, step, np.clip(-layout.coal_mm, 0, steps_left))
    # A lead that the other cut did not keep was a step after all, and is taken back.
    most -= (face.stepped_mm - settings.max_steps_mm).clip(min=0)
    most[(most < 0) & (most > -MATCH_MM)] = 0
    # A plate that is taken for thin rock comes down with the canopy, and would be followed.
    retreat = (_MOST_RETREAT_MM + np.minimum(face.stepped_mm, 0)).clip(min=0)
    least = -(retreat + (own * (at_edge | sure))[::-1].clip(min=0)) * sure
    own = np.where(support == CERTAIN, own, np.clip(own, least, most))
    by_edge &= (step > 0) | (own != 0)
    by_edge &= ~by_marker | (sure & (own > outward(marker_mm)))
    by_marker &= ~by_edge

    newest = np.minimum(
        np.minimum(age, face.edge_age),
        np.where(_has_distance(face, layout), face.age[MARKER], NEVER),
    )
    basis = np.select(
        [
            ~layout.watched,
            newest >= NEVER,
            np.isnan(face.last_cut_mm),
            by_edge,
            by_marker,
            by_contact,
            newest > settings.max_age_passes,
            at_edge,
            (support == CANDIDATE) | (face.support[MARKER] == CANDIDATE),
        ],
        [
            Basis.NOT_WATCHED,
            Basis.NOT_SEEN,
            Basis.CUT_UNKNOWN,
            Basis.STEP,
            Basis.MARKER,
            Basis.CONTACT,
            Basis.TOO_OLD,
            Basis.STEPS_USED,
            Basis.UNCONFIRMED,
        ],
        Basis.TOO_UNCERTAIN,
    )
    known = (by_marker | (sure & (by_edge | by_contact))) & layout.watched
    variance = np.where(known, np.where(by_marker, marker_variance, own_variance), np.nan)
    move = np.where(by_marker, outward(marker_mm), own)
    move = _smoothed(move, basis <= Basis.STEP, settings.max_correction_mm)
    forbidden = (basis == Basis.STEPS_USED) | (basis == Basis.UNCONFIRMED)
    _span_gaps(basis, variance, layout)
    move = np.where(forbidden, np.minimum(move, 0), move) * (basis <= Basis.STEP)
    return Plan(basis, np.sqrt(variance), tapered(OUTWARD * move, layout))


def _span_gaps(basis: Array, variance: Array, layout: Layout) -> None:
    """Pans and canopies cannot bend round a short gap, so it goes with the cells on both sides."""
    for bases, variances in zip(basis, variance, strict=True):
        valid = bases <= Basis.STEP
        if valid.all():
            continue
        near = Neighbours.among(valid)
        spanned = (near.span < len(_SMOOTHING)) & (bases != Basis.CUT_UNKNOWN)
        widened = variances[near.nearest] + (SLOPE_MM_M * layout.cell_m * near.away) ** 2
        spanned &= ~(widened > layout.rules.max_sigma_mm**2)
        variances[spanned], bases[spanned] = widened[spanned], bases[near.nearest][spanned]


def _given_distances(layout: Layout) -> Array:
    given = [[layout.settings.marker_to_roof_mm], [layout.settings.marker_to_floor_mm]]
    return np.asarray(OUTWARD * np.array(given, float))


def _has_distance(face: FaceMap, layout: Layout) -> Array:
    learned = ~np.isnan(face.distance_mm).all(1, keepdims=True)
    return np.asarray(learned | ~np.isnan(_given_distances(layout)))


def _by_marker(face: FaceMap, layout: Layout) -> tuple[Array, Array]:
    """Each contact's height and its variance, which is infinite where the marker gives none.

    The distance is the one last seen at the same place while that is the better guess, and
    otherwise the one from the settings or the mean along the face.
    """
    usual_mm, usual_variance = _given_distances(layout), np.full((2, 1), np.inf)
    for side, learned in enumerate(face.distance_mm):
        seen, least = learned[~np.isnan(learned)], layout.settings.marker_uncertainty_mm**2
        if not np.isnan(usual_mm[side]):
            usual_variance[side] = least
        elif len(seen) >= CELLS_PER_SHIELD:
            usual_mm[side], usual_variance[side] = seen.mean(), seen.var() + least
    local_variance = 2 * OWN_MM**2 * (face.distance_age + 1)
    local = (local_variance < usual_variance) & (face.distance_age < NEVER)
    fresh = face.age[MARKER] <= layout.settings.max_age_passes
    variance = np.where(
        fresh & (face.support[MARKER] == CONFIRMED), face.filter.variance(MARKER), np.inf
    )
    return (
        face.filter.mean[MARKER] + np.where(local, face.distance_mm, usual_mm),
        variance + np.where(local, local_variance, usual_variance),
    )


def _smoothed(move_mm: Array, valid: Array, most_mm: float) -> Array:
    reach = len(_SMOOTHING) // 2

    def blurred(rows: Array) -> Array:
        return np.array([np.convolve(row, _SMOOTHING)[reach:-reach] for row in rows])

    # One wild cell must not carry its neighbours with it.
    total = blurred(move_mm.clip(-2 * most_mm, 2 * most_mm) * valid)
    return np.asarray(total / np.maximum(blurred(valid), 1)).clip(-most_mm, most_mm)


def tapered(move_mm: Array, layout: Layout) -> Array:
    """Shrink moves towards 0 until no two shields differ by more than the pans can follow."""
    ramp = layout.settings.max_difference_mm / CELLS_PER_SHIELD * np.arange(move_mm.shape[1])

    def floor_of(values: Array) -> Array:
        rightwards = np.minimum.accumulate(values - ramp, axis=1) + ramp
        leftwards = np.minimum.accumulate((values + ramp)[:, ::-1], axis=1)[:, ::-1] - ramp
        return np.asarray(np.minimum(rightwards, leftwards))

    return np.asarray(np.minimum(np.maximum(floor_of(move_mm), 0), -floor_of(-move_mm)))
