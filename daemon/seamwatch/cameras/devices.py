"""Why a device cannot be opened, which the camera libraries do not say."""

import os
from pathlib import Path

from seamwatch.cameras.messages import CameraError
from seamwatch_bridge.codes import Reason
from seamwatch_bridge.devices import permission_cure


def open_device(path: Path) -> int:
    try:
        return os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
    except PermissionError:
        problem = permission_cure(path)
    except OSError as error:
        problem = f"cannot be opened ({error.strerror}). Check the cable and the path"
    raise CameraError(Reason.NO_CAMERA, f"{path}: {problem}.")
