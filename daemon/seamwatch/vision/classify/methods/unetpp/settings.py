"""What can be set for `unetpp`."""

from typing import Literal

from pydantic import Field

from seamwatch.vision.classify.recogniser import Settings


class UnetppSettings(Settings):
    width: int = Field(16, ge=1, le=64, description="Channels at the top level")
    cell: int = Field(4, ge=1, le=8, description="Side of a top-level cell, in pixels")
    crop: int = Field(32, ge=32, le=128, multiple_of=16, description="Training crop, in cells")
    steps: int = Field(1500, ge=1, le=1_000_000)
    batch: int = Field(16, ge=1, le=128)
    learning_rate: float = Field(0.02, gt=0, le=0.2, description="At its peak")
    loss: Literal["lovasz", "cross-entropy"] = "lovasz"
    guided: float = Field(0.8, ge=0, le=1, description="Share of steps that add cross-entropy")
    exposure: float = Field(0.1, ge=0, le=1, description="Spread of the crops' log brightness")
    balance: float = Field(0.4, ge=0, le=1, description="Share of crops drawn class by class")
    colour: bool = Field(True, description="Use colour, if the pictures have any. Never on a face")
