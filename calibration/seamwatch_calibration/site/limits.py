"""How much the tool takes. The manual and the pages state these."""

FRAMES = 500
FRAME_SIDE_PX = 4096
SMALLEST_SIDE_PX = 48
PICTURE_MB = 40
VIDEO_MB = 1000
ARCHIVE_MB = 2000
"""Both packed and unpacked."""
ARCHIVE_FILES = 5000
REQUEST_MB = 1
"""Anything but an upload."""
