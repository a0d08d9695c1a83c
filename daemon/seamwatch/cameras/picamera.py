"""The daemon's side of a Raspberry Pi camera, whose capture process is `picamera_script.py`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from seamwatch.cameras import picamera_script
from seamwatch.cameras.devices import open_device
from seamwatch.cameras.messages import WIDENED, CameraError, Frame
from seamwatch.config import Camera
from seamwatch_bridge.codes import Reason

SYSTEM_PYTHON = "/usr/bin/python3"
_INSTALL_HINT = "Run `apt install python3-picamera2`"
_MAX_DETAIL_LENGTH = 120


def build_command(camera: Camera) -> list[str]:
    """Under the interpreter that has libcamera's binding. Raises CameraError if there is none."""
    interpreter = sys.executable if find_spec("libcamera") else SYSTEM_PYTHON
    if not os.access(interpreter, os.X_OK):
        raise CameraError(
            Reason.NO_CAMERA, f"{camera.name}: {interpreter} is missing. {_INSTALL_HINT}."
        )
    # -s: a numpy in the user's home directory would clash with the one that picamera2 needs.
    return [interpreter, "-P", "-s", picamera_script.__file__]


def build_settings(camera: Camera) -> dict[str, Any]:
    return {name: getattr(camera, name) for name in picamera_script.Settings._fields}


def decode_message(message: dict[str, Any], camera: Camera, process_id: int) -> Frame:
    """Raises CameraError for a message that is an error."""
    if "error" in message:
        raise _explain_error(message["error"], message["detail"], camera)
    # Imported here, so that Modbus answers while NumPy loads.
    import numpy as np

    from seamwatch.cameras.shaping import Capture, create_frame

    image = np.frombuffer(message["pixels"], np.uint8).reshape(message["size"][::-1])
    identity = message["identity"] + WIDENED * message["widened"]
    capture = Capture(image, message["captured_s"], identity=identity)
    return create_frame(capture, camera, process_id)


def _explain_error(stage: str, detail: str, camera: Camera) -> CameraError:
    summary = " ".join(detail.split())[:_MAX_DETAIL_LENGTH]
    reason = Reason.NO_CAMERA
    if stage == "capture":
        reason, problem = Reason.NO_FRAMES, f"gives no frames ({summary}). Check the ribbon cable"
    elif stage == "open":
        # libcamera does not say that a permission is missing.
        for path in (*Path("/dev").glob("media*"), *Path("/dev/dma_heap").glob("*cma*")):
            os.close(open_device(path))
        problem = (
            f"cannot be opened ({summary}). Check the ribbon cable, "
            "and that no other program has the camera"
        )
    elif "numpy" in detail.lower() or "_ARRAY_API" in detail:
        problem = (
            f"picamera2 clashes with the numpy of the system's Python ({summary}). Remove the one "
            f"that pip put there: `sudo {SYSTEM_PYTHON} -m pip uninstall --break-system-packages "
            "numpy`"
        )
    else:
        problem = f"picamera2 cannot be loaded ({summary}). {_INSTALL_HINT}"
    return CameraError(reason, f"{camera.name}: {problem}.")
