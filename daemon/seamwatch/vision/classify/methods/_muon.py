"""The heart of the Muon optimiser (Jordan and others, 2024): momentum, made orthogonal.

In the few steps that a CPU affords it learns more than Adam.
"""

from typing import Any


def orthogonal(matrix: Any) -> Any:
    """A NumPy or torch matrix with each singular value brought near 1, by Newton–Schulz."""
    matrix = matrix / ((matrix * matrix).sum() ** 0.5 + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
