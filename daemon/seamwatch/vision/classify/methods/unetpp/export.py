"""A trained network as an ONNX graph.

torch's exporters differ from release to release and need further packages; the network has only
a few kinds of layer, so the graph is written directly.
"""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from seamwatch.vision.classify.methods.unetpp.network import PEDESTAL, Network
from seamwatch.vision.classify.methods.unetpp.wiring import top_row

# Old enough for every ONNX Runtime that we support, whichever onnx wrote the file.
_OPSET, _IR_VERSION = 17, 8


class _Graph:
    """Each layer adds nodes, and returns the name of its output."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, operation: str, inputs: list[str], **attributes: Any) -> str:
        name = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, inputs, [name], **attributes))
        return name

    def constant(self, value: Any, kind: type = np.float32) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, kind), name))
        return name

    def linear(self, layer: Any, features: str) -> str:
        operation = "ConvTranspose" if isinstance(layer, nn.ConvTranspose2d) else "Conv"
        weights = [self.constant(part.detach().numpy()) for part in (layer.weight, layer.bias)]
        if any(layer.padding):
            pads = self.constant([0, 0, *layer.padding] * 2, np.int64)
            features = self.node("Pad", [features, pads], mode="edge")
        return self.node(operation, [features, *weights], strides=layer.stride)

    def pool(self, features: str) -> str:
        return self.node("MaxPool", [features], kernel_shape=(2, 2), strides=(2, 2))

    def enlarge(self, level: int, column: int, features: str) -> str:
        return self.linear(self.network.enlargers[f"{level}_{column}"], features)

    def convolve(self, level: int, column: int, inputs: list[str]) -> str:
        features = self.node("Concat", inputs, axis=1) if column else inputs[0]
        layers: list[Any] = list(self.network.blocks[f"{level}_{column}"].children())
        for convolution, norm in zip(layers[::3], layers[1::3], strict=True):
            fused = fuse_conv_bn_eval(convolution, norm)
            features = self.node("Relu", [self.linear(fused, features)])
        return features


def to_onnx(network: Network) -> bytes:
    """`pixels` (1, channels, height, width) to the last softmax, (1, classes, rows, columns)."""
    graph = _Graph(network)
    logs = graph.node("Log", [graph.node("Add", ["pixels", graph.constant(PEDESTAL)])])
    scaled = graph.linear(network.scaling, logs)
    logits = graph.linear(network.heads[-1], top_row(graph, scaled)[-1])
    scores = graph.node("Softmax", [logits], axis=1)
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in [
            ("pixels", [1, network.scaling.in_channels, "height", "width"]),
            (scores, [1, "classes", "rows", "columns"]),
        ]
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "unetpp", ends[0], ends[1], graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    return bytes(model.SerializeToString())
