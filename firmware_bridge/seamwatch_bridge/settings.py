"""What the bridge is told about the site. The daemon's configuration fills these in."""

from dataclasses import dataclass
from typing import Literal

CONTACTS = ("roof", "floor", "marker")
MOST_SHIELDS = 999


@dataclass(frozen=True)
class Shields:
    first_cm: float
    """The centre of shield 1, on the scale of register 101."""
    pitch_cm: float
    """From one centre to the next. Negative if shield numbers rise as register 101 falls."""
    count: int


@dataclass(frozen=True)
class Rules:
    bench: bool = False
    max_age_ms: float = 500.0
    max_sigma_mm: float = 50.0
    arm_mounted: bool = False
    max_arm_speed_mm_s: float = 100.0
    camera_offset_cm: float | None = None
    """From the point that register 101 measures to the measuring column."""
    shields: Shields | None = None
    watch: Literal["both", "roof", "floor"] = "both"

    def watches(self, contact: str) -> bool:
        """Every camera watches the "marker"."""
        return contact == "marker" or self.watch in ("both", contact)


@dataclass(frozen=True)
class TcpSettings:
    host: str = "127.0.0.1"
    port: int = 5020
    allow: tuple[str, ...] = ()
    """Addresses or networks that may connect. If empty, only loopback may."""
    writer: str | None = None
    """The address that may write. Needed where more than one is allowed."""
    max_connections: int = 16


@dataclass(frozen=True)
class RtuSettings:
    port: str
    baud: int = 19200
    parity: Literal["N", "E", "O"] = "E"
    stop_bits: Literal[1, 2] = 1
    unit: int = 1
    rts: Literal["off", "high", "low"] = "off"
    """The level of RTS while sending, for a transceiver that does not turn round by itself."""
    writable: bool = True


@dataclass(frozen=True)
class ClientSettings:
    host: str
    write_address: int
    """The PLC's holding register that receives register 0."""
    read_address: int
    """The PLC's holding register that stands for our register 100."""
    port: int = 502
    unit: int = 1
    period_s: float = 0.05
    drums_address: int | None = None
    """Stands for our register 105. Nothing of steering goes to an address that is not given."""
    targets_address: int | None = None
    """Takes our register 200."""
    corrections_address: int | None = None
    """Takes each shield's roof correction, and straight after them the floor's."""
