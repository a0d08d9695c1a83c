"""A decision as one line of JSON, the same for `replay` and for the decision log."""

import math
from typing import TYPE_CHECKING, Any

from seamwatch_bridge.codes import Reason, State
from seamwatch_bridge.registers import Status
from seamwatch_bridge.settings import CONTACTS, Rules
from seamwatch_bridge.validity import certain

if TYPE_CHECKING:
    from seamwatch.deciding.judge import Verdict


def report(verdict: Verdict | None, told: Status, rules: Rules) -> dict[str, Any]:
    """`told` is block 0 for this verdict."""
    named = told.as_dict()
    line = {key: named[key] for key in ("state", "reason", "material", "flags", "position_cm")}
    line |= {key: named[key] / 1000 for key in ("confidence", "rock_share", "visibility")}
    for name in CONTACTS:
        row = sigma = None
        if verdict and told.state is State.SEEING and _is_vouched_for(verdict, told):
            contact, height = getattr(verdict.reading, name), getattr(verdict.decision, name)
            unmeasured = verdict.decision.reason is Reason.NO_GEOMETRY
            if contact and (certain(height, rules) if height else unmeasured):
                row, sigma = round(float(contact.row), 2), round(float(contact.sigma), 2)
        line |= {f"{name}_px": row, f"{name}_sigma_px": sigma, f"{name}_mm": named[f"{name}_mm"]}
        sigma_mm = None if named[f"{name}_mm"] is None else named.get(f"{name}_sigma_mm")
        if name == "marker" and told.marker_mm is not None and verdict and verdict.decision.marker:
            sigma_mm = math.ceil(verdict.decision.marker.sigma_mm)
        line[f"{name}_sigma_mm"] = sigma_mm
    return line | told.gaps_as_dict()


def _is_vouched_for(verdict: Verdict, told: Status) -> bool:
    return (
        told.reason is not Reason.STALE and verdict.decision.reason is not Reason.POSE_UNCONFIRMED
    )


def describe(line: dict[str, Any]) -> str:
    """The same, for people."""
    words = [f"{line['frame']:>5}", line["state"]]
    if line["material"] != "unknown":
        words.append(line["material"])
    for name in CONTACTS:
        if line[f"{name}_mm"] is not None:
            words.append(f"{name} {line[f'{name}_mm']} mm")
        elif line[f"{name}_px"] is not None:
            words.append(f"{name} row {line[f'{name}_px']:.0f}")
        elif (end := line.get(f"{name}_coal_ends_mm")) is not None:
            words.append(f"no {name}, coal to {end} mm")
    if line["reason"] not in ("none", "no_geometry"):
        words.append(f"({line['reason'].replace('_', ' ')})")
    return "  ".join(words)
