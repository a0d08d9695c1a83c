"""`seamwatch`, with the sparse codes of `field` replaced by the 22 ratios of model format 1.

Give it to the yardstick as its command, which then trains and runs every site this way:

    python -m minebench SITES --keep KEPT --command "python benchmarks/ablation.py"

MOST_RISK in the environment moves the limit on a line's probability of error, to compare the two
at equal availability.
"""

import os
from unittest.mock import patch

import numpy as np

from seamwatch.cli import main
from seamwatch.vision.arrays import Array, Floats
from seamwatch.vision.classify.methods._field_v1 import ratios
from seamwatch.vision.classify.methods.field import codes
from seamwatch.vision.contacts import seam

RATIOS = 22
CENTRES = np.float32([0.5] * 9 + [-3] * 3 + [0.6] * 3 + [4.4, -2] + [0] * 3 + [2, 2])
"""Training keeps a feature as 8 bits, from -4 to 4."""


def describe(picture: Array, *unused: object) -> Floats:
    return np.ascontiguousarray(np.dstack(list(ratios(tuple(codes.pyramid(picture))))) - CENTRES)


if __name__ == "__main__":
    seam.MOST_RISK = float(os.environ.get("MOST_RISK", seam.MOST_RISK))
    with (
        patch.multiple(
            codes,
            describe=describe,
            feature_count=lambda members: RATIOS,
            is_code=lambda members: np.zeros(RATIOS, bool),
        ),
        patch("seamwatch.vision.contacts.features._texture_features", lambda *_: {}),
    ):
        main()
