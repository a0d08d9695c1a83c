"""What one judgement takes over from the last."""

import math
from types import SimpleNamespace

import pytest

from seamwatch.vision.contacts.seam import MOST_RISK, Belief, _belief

ROOF = SimpleNamespace(edge=SimpleNamespace(polarity=1), row=100.0)
NEEDED = math.log((1 - MOST_RISK) / MOST_RISK)


@pytest.mark.parametrize(
    ("probability", "earlier", "is_believed"),
    [
        (0.985, None, True),
        (0.985, [], False),
        (0.985, [Belief(1, 160, 7)], False),
        (0.985, [Belief(1, 104, -2)], False),
        (0.9, [Belief(1, 104, 7)], True),
        (0.15, [Belief(1, 104, 7)], False),
    ],
)
def test_a_line_must_keep_its_place_and_still_be_likely(probability, earlier, is_believed):
    assert (_belief(ROOF, probability, earlier).logit > NEEDED) == is_believed
