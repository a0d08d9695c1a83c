"""Pictures as microscopes and machine-vision cameras save them."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image

from seamwatch.errors import InputError
from seamwatch.images import encode, read_colour, read_grey

COLOUR = np.random.default_rng(0).integers(0, 256, (50, 60, 3), np.uint8)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_colour_is_not_crushed(suffix, bits):
    deep = np.round(COLOUR / 255 * (2**bits - 1)).astype(np.uint16)
    content = cv2.imencode(suffix, deep)[1].tobytes()
    assert (read_colour(content) == COLOUR).all()
    assert (read_grey(content) == read_grey(encode(COLOUR))).all()


def test_deep_colour_that_is_cut_short_is_refused():
    with pytest.raises(InputError, match="cut short"):
        read_colour(encode(COLOUR.astype(np.uint16))[:-999])


@pytest.mark.filterwarnings("error")
def test_a_palette_with_transparency_is_read_in_silence():
    file = io.BytesIO()
    Image.fromarray(COLOUR[..., 0]).convert("P").save(file, "PNG", transparency=bytes(range(256)))
    assert (read_grey(file.getvalue()) == COLOUR[..., 0]).all()
