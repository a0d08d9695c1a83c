"""What the decision loop hands to the bridge. Times are `time.monotonic()` seconds."""

from dataclasses import dataclass

from seamwatch_bridge.codes import Flag, Material, Reason, State


@dataclass(frozen=True)
class Height:
    mm: float
    """Above the camera's own datum. The bridge adds the height of a ranging arm."""
    sigma_mm: float


@dataclass(frozen=True)
class Gap:
    """Why the picture gives no roof, or no floor."""

    reason: Reason = Reason.NO_CONTACT
    coal_ends: Height | None = None


@dataclass(frozen=True)
class Decision:
    """What one frame showed. Whether the PLC may act on it is worked out at each read."""

    state: State = State.STARTING
    reason: Reason = Reason.STARTING
    """When seeing, any reason but NONE withholds all heights. The bridge explains other gaps."""
    frame: int = 0
    """How many frames have been decided."""
    captured_s: float | None = None
    roof: Height | None = None
    floor: Height | None = None
    marker: Height | None = None
    roof_gap: Gap = Gap()
    floor_gap: Gap = Gap()
    material: Material = Material.UNKNOWN
    confidence: float = 0.0
    rock_share: float = 0.0
    visibility: float = 0.0
    flags: Flag = Flag.NONE
    failed_dust_check: bool = False
    notices_change: bool = True
    model_id: int = 0
