"""Drawing a reading on its frame."""

import cv2
import numpy as np

from seamwatch.vision.arrays import Grey
from seamwatch.vision.reading import Contact, Reading, View

_TINTS = np.array([(0, 0, 0), (70, 28, 0), (0, 36, 62), (50, 0, 60)], np.uint8)  # BGR, by class
_LINES = {"roof": (80, 255, 80), "floor": (0, 235, 255), "marker": (255, 230, 90)}
_WHITE = (255, 255, 255)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def annotate(frame: Grey, reading: Reading, view: View, caption: str = "") -> Grey:
    """BGR: coal tinted blue, rock amber and other violet, with the lines and the state."""
    height, width = frame.shape
    tint = cv2.resize(_TINTS[reading.regions], (width, height))
    picture = cv2.addWeighted(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR), 0.85, tint, 0.8, 0)
    picture = np.asarray(picture, np.uint8)
    column = view.column_in(width)
    cv2.line(picture, (column, 0), (column, height), _WHITE, 1)
    left, top, right, bottom = view.window_in(width, height)
    cv2.rectangle(picture, (left, top), (right - 1, bottom - 1), (200, 200, 200), 1)
    for name, colour in _LINES.items():
        if contact := getattr(reading, name):
            _draw_contact(picture, name, contact, column, colour)
    for gap in (reading.roof_gap, reading.floor_gap):
        if gap.coal_ends:
            _draw_contact(picture, gap.why.replace("_", " "), gap.coal_ends, column, _WHITE)
    state = f"blind: {reading.blind}" if reading.blind else reading.material.name.lower()
    flags = ["wash the lens"] * reading.wash_lens + ["recalibrate"] * reading.recalibrate
    picture[:24] //= 3
    words = "  ".join([caption or state, *flags])
    cv2.putText(picture, words, (6, 17), _FONT, 0.5, _WHITE, 1, cv2.LINE_AA)
    return picture


def _draw_contact(
    picture: Grey, name: str, contact: Contact, column: int, colour: tuple[int, int, int]
) -> None:
    seen = np.flatnonzero(np.isfinite(contact.line))
    for run in np.split(seen, np.flatnonzero(np.diff(seen) > 1) + 1):
        points = np.column_stack([run, contact.line[run].round()]).astype(np.int32)
        cv2.polylines(picture, [points], False, colour, 2, cv2.LINE_AA)
    row = round(contact.row)
    cv2.circle(picture, (column, row), 5, colour, -1, cv2.LINE_AA)
    cv2.putText(picture, name, (column + 9, row - 9), _FONT, 0.55, colour, 1, cv2.LINE_AA)
