"""UNet++ with deep supervision and the Lovász-Softmax loss (Lü, Li, Xi, Yao and Ji)."""

import importlib
import os
from collections.abc import Mapping
from typing import Self

import numpy as np

from seamwatch.errors import InputError
from seamwatch.vision.arrays import Array, Floats, Grey
from seamwatch.vision.classify.methods.unetpp.blending import blended_scores
from seamwatch.vision.classify.methods.unetpp.channels import is_grey, with_channels
from seamwatch.vision.classify.methods.unetpp.settings import UnetppSettings
from seamwatch.vision.classify.recogniser import Recogniser, TrainingSet


def _require(extra: str, purpose: str, *modules: str) -> None:
    # On import, onnxruntime otherwise stores a device identifier for its telemetry.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    for module in modules:
        try:
            importlib.import_module(module)
        except ImportError:
            raise InputError(
                f"unetpp needs {module} to {purpose}. Install it under Python 3.14, "
                f'from the seamwatch folder, with: pip install ".[{extra}]"'
            ) from None


class Unetpp(Recogniser[UnetppSettings]):
    """Arrays: `graph`, the bytes of an ONNX model, and `knows_grey`.

    A network that learned from colour alone would misread a grey picture, so leaves it undecided.
    """

    settings_type = UnetppSettings

    def __init__(
        self, classes: tuple[str, ...], settings: UnetppSettings, arrays: Mapping[str, Array]
    ) -> None:
        super().__init__(classes, settings, arrays)
        self._knows_grey = bool(arrays["knows_grey"])
        _require("unetpp", "run", "onnxruntime")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # The daemon's other threads must keep their cores.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                arrays["graph"].tobytes(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ValueError("ONNX Runtime cannot load the graph") from error
        self.sees_colour = self._session.get_inputs()[0].shape[1] == 3

    @classmethod
    def train(cls, training_set: TrainingSet, settings: UnetppSettings) -> Self:
        _require("unetpp-train", "train", "torch", "onnx", "onnxruntime")
        from seamwatch.vision.classify.methods.unetpp.crops import Crops
        from seamwatch.vision.classify.methods.unetpp.export import to_onnx
        from seamwatch.vision.classify.methods.unetpp.training import fit

        crops = Crops(training_set, settings)
        graph = np.frombuffer(to_onnx(fit(crops, training_set, settings)), np.uint8)
        return cls(
            training_set.classes, settings, {"graph": graph, "knows_grey": np.array(crops.any_grey)}
        )

    def score_map(self, image: Grey) -> Floats:
        if not self._knows_grey and is_grey(image):
            return np.zeros((1, 1, len(self.classes)), np.float32)
        planes = with_channels(image, 3 if self.sees_colour else 1)
        return blended_scores(self.score_tile, planes, self.settings.cell, len(self.classes))

    def score_tile(self, tile: Grey) -> Floats:
        """The network's scores, (rows, columns, classes), for sides that it can halve."""
        pixels = np.ascontiguousarray(tile.transpose(2, 0, 1)[None], np.float32)
        scores: Floats = self._session.run(None, {"pixels": pixels})[0][0]
        return scores.transpose(1, 2, 0)


METHOD = Unetpp
