"""Reading the JSON files of the LabelMe annotation tool."""

import base64
import json
import math
import re
import unicodedata
from dataclasses import dataclass
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import BaseModel, Field, ValidationError

from seamwatch.files import check_json_size
from seamwatch.geometry import Size
from seamwatch.images import read_mask
from seamwatch.vision.arrays import COAL, OTHER, ROCK, Mask
from seamwatch_calibration.site.texts import Refusal

_CLASSES = {
    **dict.fromkeys(["coal", "煤", "煤层", "煤炭"], COAL),
    **dict.fromkeys(["rock", "gangue", "岩", "岩石", "岩层", "矸", "矸石"], ROCK),
    **dict.fromkeys(["other", "其他", "其它"], OTHER),
    **dict.fromkeys(["background", "ignore"], 0),
}
_POINTS_NEEDED = {"polygon": 3, "rectangle": 2, "circle": 2, "line": 2, "linestrip": 2, "mask": 2}
_MAX_POINTS = 5000  # in one shape: the time of `cv2.fillPoly` can grow with their square
_LINE_PX = 10  # as wide as LabelMe's own export draws lines and points

_Coordinate = Annotated[float, Field(ge=-30_000, le=30_000, allow_inf_nan=False)]
_Kind = Literal[
    "polygon", "rectangle", "oriented_rectangle", "circle", "line", "linestrip", "point", "mask"
]


class _Shape(BaseModel):
    label: Annotated[str, Field(max_length=200)]
    points: Annotated[
        list[tuple[_Coordinate, _Coordinate]],
        Field(min_length=1, max_length=_MAX_POINTS, fail_fast=True),
    ]
    shape_type: _Kind | None = None
    mask: str | None = None


class _File(BaseModel):
    shapes: Annotated[list[_Shape], Field(max_length=2000, fail_fast=True)]
    imagePath: str | None = None
    imageData: str | None = None
    imageWidth: int | None = None
    imageHeight: int | None = None


@dataclass(frozen=True)
class LabelMe:
    name: str
    _file: _File

    @property
    def picture_path(self) -> str:
        """Relative to the file, with forward slashes. Empty if it names none."""
        return (self._file.imagePath or "").strip().replace("\\", "/")

    def picture(self) -> bytes | None:
        """The picture's file, where it is embedded."""
        return self._decoded(self._file.imageData, "imageData") if self._file.imageData else None

    def mask(self, *sizes: Size) -> Mask:
        """At whichever of `sizes` it was drawn; the first, if the file does not say."""
        stated = self._file.imageWidth or sizes[0][0], self._file.imageHeight or sizes[0][1]
        if stated not in sizes:
            raise Refusal("mask_size", name=self.name, size=stated, wanted=sizes[0])
        mask = np.zeros(stated[::-1], np.uint8)
        for number, shape in enumerate(self._file.shapes, 1):
            self._draw(mask, shape, f"shapes #{number}")
        return mask

    def _draw(self, mask: Mask, shape: _Shape, place: str) -> None:
        # "Coal_2" and "rock 1" number instances.
        word = re.sub(r"^[\W_]+|[\W\d_]+$", "", unicodedata.normalize("NFKC", shape.label))
        value = _CLASSES.get(word.casefold())
        if value is None:
            raise Refusal("labelme_label", name=self.name, label=shape.label[:40])
        kind = shape.shape_type or "polygon"
        points = np.round(shape.points).astype(np.int32)
        if len(points) < _POINTS_NEEDED.get(kind, 1):
            raise Refusal("labelme_field", name=self.name, place=f"{place} points")
        corner, far_corner = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        if kind == "rectangle":
            cv2.rectangle(mask, corner, far_corner, (value,), cv2.FILLED)
        elif kind == "circle":
            radius = round(math.dist(*shape.points[:2]))
            cv2.circle(mask, points[0].tolist(), radius, (value,), cv2.FILLED)
        elif kind == "mask":
            patch = read_mask(self._decoded(shape.mask or "", f"{place} mask"), self.name)
            shift = np.array([[1, 0, corner[0]], [0, 1, corner[1]]], np.float64)
            mask[cv2.warpAffine(patch, shift, mask.shape[::-1]) > 0] = value
        elif kind in ("polygon", "oriented_rectangle"):
            cv2.fillPoly(mask, [points], (value,))
        else:
            cv2.polylines(mask, [np.vstack([points[:1], points])], False, (value,), _LINE_PX)

    def _decoded(self, text: str, place: str) -> bytes:
        try:
            return base64.b64decode(text.rpartition("base64,")[2])
        except ValueError:
            raise Refusal("labelme_field", name=self.name, place=place) from None


def read_labelme(content: bytes, name: str) -> LabelMe:
    check_json_size(content, name)
    try:
        return LabelMe(name, _File.model_validate(json.loads(content)))
    except ValidationError as error:
        first_error = error.errors()[0]
        path = first_error["loc"][:3] or ("shapes",)
        place = " ".join(f"#{part + 1}" if isinstance(part, int) else part for part in path)
        if first_error["type"] == "too_long" and path == first_error["loc"]:
            limit = f"{first_error['ctx']['max_length']:,}"
            raise Refusal("labelme_count", name=name, place=place, limit=limit) from None
        raise Refusal("labelme_field", name=name, place=place) from None
    except UnicodeDecodeError:
        raise Refusal("labelme_encoding", name=name) from None
    except (RecursionError, ValueError) as error:
        raise Refusal("labelme_syntax", name=name, line=getattr(error, "lineno", 1)) from None
