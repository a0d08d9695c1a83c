"""Footage from the real encoders."""

from fractions import Fraction

import av
import numpy as np

_ENCODERS = {"h264": "libx264", "hevc": "libx265"}
_LOW_LATENCY = {"preset": "ultrafast", "tune": "zerolatency", "crf": "18"}
_X265_PARAMETERS = "log-level=none:open-gop=0:scenecut=0:pools=none:repeat-headers=1"
_OPTIONS = {"h264": _LOW_LATENCY, "hevc": _LOW_LATENCY | {"x265-params": _X265_PARAMETERS}}


def _frames(images):
    for number, image in enumerate(images):
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="gray")
        frame = frame.reformat(format="yuv420p", dst_color_range="MPEG")
        frame.pts = number
        yield frame


def encode_frames(images, codec="h264", fps=10, **options):
    """Each frame's bytes, as a camera sends them, with a key frame in each second."""
    encoder = av.CodecContext.create(_ENCODERS[codec], "w")
    (encoder.height, encoder.width), encoder.pix_fmt = images[0].shape, "yuv420p"
    encoder.time_base, encoder.gop_size, encoder.thread_count = Fraction(1, fps), fps, 1
    encoder.options = _OPTIONS[codec] | options
    return [bytes(packet) for frame in (*_frames(images), None) for packet in encoder.encode(frame)]


def write_video(path, images, codec="h264", fps=10, prepare=None, **options):
    """`prepare` is given the container and its video stream before anything is written."""
    with av.open(str(path), "w") as video:
        stream = video.add_stream(_ENCODERS[codec], fps, _OPTIONS[codec] | options)
        (stream.cctx.height, stream.cctx.width), stream.cctx.gop_size = images[0].shape, fps
        stream.cctx.thread_count = 1
        if prepare:
            prepare(video, stream)
        for frame in (*_frames(images), None):
            video.mux(stream.encode(frame))
    return path
