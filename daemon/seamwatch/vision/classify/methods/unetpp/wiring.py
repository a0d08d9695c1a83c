"""The nested skip connections, written once for torch and for the ONNX graph."""

from typing import Protocol

LEVELS = 5


class Layers[T](Protocol):
    """Node (level, column) is the paper's X^{i,j}."""

    def pool(self, features: T) -> T: ...

    def enlarge(self, level: int, column: int, features: T) -> T: ...

    def convolve(self, level: int, column: int, inputs: list[T]) -> T: ...


def top_row[T](layers: Layers[T], source: T) -> list[T]:
    """The supervised nodes X^{0,1} to X^{0,4}."""
    rows: list[list[T]] = []
    for depth in range(LEVELS):
        entering = layers.pool(rows[-1][0]) if rows else source
        rows.append([layers.convolve(depth, 0, [entering])])
        for level in reversed(range(depth)):
            column = depth - level
            below = layers.enlarge(level, column, rows[level + 1][column - 1])
            rows[level].append(layers.convolve(level, column, [*rows[level], below]))
    return rows[0][1:]
