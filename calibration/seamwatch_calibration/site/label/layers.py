"""Pictures to lay over a frame."""

from typing import Any

import cv2
import numpy as np

from seamwatch.images import data_url
from seamwatch.vision.arrays import FACE_CLASSES, Floats, Grey, Mask
from seamwatch.vision.reading import Reading
from seamwatch_bridge.settings import CONTACTS

_COLOURS = np.array(
    [(0, 0, 0, 0), (255, 150, 40, 255), (30, 160, 255, 255), (230, 90, 200, 255)], np.uint8
)
"""BGRA by class value. The style sheet gives the buttons the same colours."""
_DOUBT = (60, 40, 255)
_LINE_POINTS = 160


def class_layer(mask: Mask) -> str:
    return data_url(_COLOURS[mask])


def doubt_layer(doubt: Floats) -> str:
    layer = np.empty((*doubt.shape, 4), np.uint8)
    layer[..., :3], layer[..., 3] = _DOUBT, doubt.clip(0, 1) ** 2 * 255
    return data_url(layer)


def lines(reading: Reading) -> dict[str, Any]:
    """For each contact its row at the measuring column, and its line as runs of points."""
    found = {}
    contacts = {name: getattr(reading, name) for name in CONTACTS}
    contacts |= {"roof_end": reading.roof_gap.coal_ends, "floor_end": reading.floor_gap.coal_ends}
    for name, contact in contacts.items():
        if contact:
            seen = np.flatnonzero(np.isfinite(contact.line))
            step = max(1, len(contact.line) // _LINE_POINTS)
            runs = [
                [(int(column), round(float(contact.line[column]), 1)) for column in run[::step]]
                for run in np.split(seen, np.flatnonzero(np.diff(seen) > 1) + 1)
            ]
            found[name] = {"row": float(contact.row), "runs": runs}
    return found


def outline_paint(picture: Grey, mask: Mask) -> Grey:
    """Draws the edges of the paint on a BGR picture."""
    for value in range(1, len(FACE_CLASSES) + 1):
        painted = (mask == value).astype(np.uint8)
        edges = cv2.findContours(painted, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(picture, edges, -1, _COLOURS[value, :3].tolist(), 1, cv2.LINE_AA)
    return picture
