"""The [camera] section."""

import re
from enum import StrEnum
from typing import Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from seamwatch.config.stream_address import StreamAddress, parse_address
from seamwatch.config.values import Section, Size, beside_file


class SourceKind(StrEnum):
    PICAMERA = "picamera"
    V4L2 = "v4l2"
    RTSP = "rtsp"
    RECORDING = "recording"


def _kind_of(source: str) -> SourceKind:
    if re.fullmatch(r"picamera:\d+", source):
        return SourceKind.PICAMERA
    if re.match(r"rtsps?://", source, re.IGNORECASE):
        return SourceKind.RTSP
    if source.startswith("/dev/") and not source.startswith("/dev/shm/"):
        return SourceKind.V4L2
    return SourceKind.RECORDING


class Camera(Section):
    source: str = Field(
        repr=False,
        description='`"picamera:0"`, a device such as `"/dev/video0"`, an `rtsp://` address, '
        "a video file, a folder of frames or a recorder's clip",
    )
    fps: float = Field(
        default=10,
        ge=1,
        le=1000,
        description="Frames a second to ask of a camera, or to play a recording at. "
        "A video has its own by default",
    )
    loop: bool = Field(default=False, description="Play a recording again when it ends")
    rotation: Literal[0, 90, 180, 270] = Field(
        default=0,
        description="Degrees to turn the picture clockwise, so that the roof is at the top",
    )
    size: Size | None = Field(
        default=None,
        description="Working size, `[width, height]` after rotation. Frames are scaled to it, "
        "and every pixel setting refers to it. By default frames keep their size",
    )
    capture_size: Size = Field(
        default=(640, 480),
        description="`[width, height]` to ask of a Pi or USB camera, before rotation",
    )
    exposure_ms: float | None = Field(
        default=None,
        gt=0,
        le=1000,
        description="Fixed exposure of a Pi or USB camera. By default the camera chooses",
    )
    gain: float | None = Field(
        default=None,
        ge=1,
        le=64,
        description="Fixed analogue gain of a Pi camera. By default it chooses. "
        "Without `exposure_ms`, it also fixes the exposure at one period of the lamps' flicker",
    )
    focus_m: float = Field(
        default=1.5,
        ge=0.1,
        le=100,
        description="The distance that a Pi camera with a focus motor is held at",
    )
    focus_position: int | None = Field(
        default=None,
        ge=0,
        le=65535,
        description="The position that a USB camera's focus motor is held at, in the units of its "
        "`focus_absolute` control. By default the camera keeps its own",
    )
    mains_hz: Literal[0, 50, 60] = Field(
        default=50,
        description="Mains frequency of the lamps, whose flicker the exposure must span. "
        "0 for lamps that do not flicker",
    )
    latency_ms: float | None = Field(
        default=None,
        ge=0,
        le=5000,
        description="Time from exposure to arrival, added to every frame's age. "
        "Required for RTSP, which carries no capture time",
    )

    @field_validator("source")
    @classmethod
    def _resolve(cls, source: str, info: ValidationInfo) -> str:
        source = source.strip()
        if _kind_of(source) is SourceKind.RTSP:
            parse_address(source)
        if _kind_of(source) is not SourceKind.RECORDING:
            return source
        if re.search(r":/|^picamera\b(?!\.)|^\d$|:.*@", source, re.IGNORECASE):
            raise ValueError(
                'must be "picamera:0", a device such as "/dev/video0", an rtsp:// address, '
                "a video file or a folder"
            )
        return str(beside_file(source, info))

    @model_validator(mode="after")
    def _fits_the_source(self) -> Self:
        kind = self.kind
        if kind is SourceKind.RTSP and self.latency_ms is None:
            raise ValueError(
                "needs latency_ms, as RTSP carries no capture time. "
                "Measure it by filming a running clock"
            )
        local = (SourceKind.PICAMERA, SourceKind.V4L2)
        for key, kinds, what in (
            ("loop", (SourceKind.RECORDING,), "a recording"),
            ("exposure_ms", local, "a Pi or USB camera"),
            ("focus_position", (SourceKind.V4L2,), "a USB camera"),
            ("gain", (SourceKind.PICAMERA,), "a Pi camera"),
        ):
            if getattr(self, key) and kind not in kinds:
                raise ValueError(f"has {key}, which only applies to {what}. Remove it")
        if self.exposure_ms and self.mains_hz:
            period = 500 / self.mains_hz
            periods = max(1, round(self.exposure_ms / period))
            if abs(self.exposure_ms - periods * period) > 0.05:
                raise ValueError(
                    f"has exposure_ms = {self.exposure_ms:g}, at which {self.mains_hz} Hz lamps "
                    f"flicker. Use {periods * period:.4g}, or mains_hz = 0 for steady lamps"
                )
        if self.exposure_ms and self.exposure_ms > 1000 / self.fps:
            raise ValueError("has an exposure_ms longer than one frame. Lower it, or lower fps")
        return self

    @property
    def kind(self) -> SourceKind:
        return _kind_of(self.source)

    @property
    def stated_fps(self) -> float | None:
        """None where the file leaves a video to its own rate."""
        return self.fps if "fps" in self.model_fields_set else None

    @property
    def address(self) -> StreamAddress:
        return parse_address(self.source)

    @property
    def name(self) -> str:
        """The source as it may be shown."""
        return self.address.shown if self.kind is SourceKind.RTSP else self.source
