"""One frame with what was read from it, as it crosses the control socket."""

import io
import json
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from seamwatch.geometry import CameraSignature
from seamwatch.vision.arrays import Grey
from seamwatch.vision.reading import Blindness, Contact, Gap, Material, Missing, Reading, View
from seamwatch_bridge.settings import CONTACTS

_GAPS = ("roof_gap", "floor_gap")


def _contacts(reading: dict[str, Any]) -> dict[str, tuple[dict[str, Any], str]]:
    """By name, where each contact that is there lies in a reading's fields."""
    places = {name: (reading, name) for name in CONTACTS}
    places |= {gap: (reading[gap], "coal_ends") for gap in _GAPS}
    return {name: (holder, key) for name, (holder, key) in places.items() if holder[key]}


def _view_from_json(fields: dict[str, Any]) -> View:
    window = tuple(fields["window"]) if fields["window"] else None
    ignored = tuple(tuple(box) for box in fields["ignored"])
    return View(**{**fields, "window": window, "ignored": ignored})


@dataclass(frozen=True)
class Snapshot:
    image: Grey
    """Upright and at the working size, as the pipeline sees it."""
    reading: Reading | None
    """None where the frame was not judged: with no model, or in a fault."""
    view: View
    captured_s: float
    """On the clock of `time.monotonic()`, which all processes share."""
    signature: CameraSignature

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {"image": self.image}
        reading = None
        if self.reading:
            reading = asdict(self.reading)
            arrays["regions"] = reading.pop("regions")
            for name, (holder, key) in _contacts(reading).items():
                arrays[name] = holder[key].pop("line")
        header = {
            "reading": reading,
            "view": asdict(self.view),
            "captured_s": self.captured_s,
            "signature": self.signature.model_dump(),
        }
        archive = io.BytesIO()
        text = json.dumps(header, default=lambda scalar: scalar.item())
        np.savez(archive, header=np.array(text), **arrays)
        return archive.getvalue()

    @classmethod
    def from_bytes(cls, payload: bytes) -> Self:
        with np.load(io.BytesIO(payload), allow_pickle=False) as arrays:
            header = json.loads(str(arrays["header"]))
            if fields := header["reading"]:
                for name, (holder, key) in _contacts(fields).items():
                    holder[key] = Contact(**holder[key], line=arrays[name])
                for gap in _GAPS:
                    fields[gap] = Gap(Missing(fields[gap]["why"]), fields[gap]["coal_ends"])
                fields["blind"] = fields["blind"] and Blindness(fields["blind"])
                fields["material"] = Material(fields["material"])
                fields["regions"] = arrays["regions"]
            return cls(
                arrays["image"],
                Reading(**fields) if fields else None,
                _view_from_json(header["view"]),
                header["captured_s"],
                CameraSignature(**header["signature"]),
            )
