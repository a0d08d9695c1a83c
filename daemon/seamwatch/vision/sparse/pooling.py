"""Max-pooled sparse codes of tiles and of whole frames, as Wu and Tian (2017) define them."""

import numpy as np

from seamwatch.vision.arrays import Array, Floats, Grey
from seamwatch.vision.kernels.jit import kernel
from seamwatch.vision.kernels.simd import Tag, at, larger, load, put, sizes, store
from seamwatch.vision.sparse.omp import BLOCK, Coder, Steps, code_of, prepare, pursue, workspace

Shape = tuple[int, int]


@kernel
def _cut_patches(image: Grey, height: int, width: int, out: Floats) -> None:
    """Patches without overlap, row by row: each flattened column by column, at unit length.

    A black patch has no direction, and stays zero.
    """
    stride, values = image.shape[1], height * width
    offsets = np.arange(values) % height * stride + np.arange(values) // height
    count = 0
    for top in range(0, image.shape[0] - height + 1, height):
        for corner in range(top * stride, (top + 1) * stride - width + 1, width):
            for value in range(values):
                put(out, count * values + value, at(image, corner + at(offsets, value)))
            count += 1
    for start in range(0, count * values, values):
        energy = np.float32(0)
        for value in range(values):
            energy += at(out, start + value) * at(out, start + value)
        scale = np.float32(1) / np.sqrt(max(energy, np.float32(1)))
        for value in range(values):
            put(out, start + value, at(out, start + value) * scale)


@kernel
def _pool_cells(
    images: Grey,
    patch_shape: Shape,
    cell_of_patch: Array,
    coder: tuple[Floats, Floats, Tag, Steps],
    pooled: Floats,
) -> None:
    """Pool each image's patches into `pooled`, (images, cells, L, W)."""
    atoms, gram, width, steps = coder
    cells, members, lanes = pooled.shape[1], len(atoms), len(width)
    patches = np.zeros((len(cell_of_patch), atoms.shape[1]), np.float32)
    work = workspace(lanes, len(steps))
    for image in range(len(images)):
        _cut_patches(images[image], patch_shape[0], patch_shape[1], patches)
        for member in range(members):
            own_atoms, own_gram = atoms[member], gram[member]
            # A run of patches in one cell is pooled in a register, and stored when it ends.
            origin, cell = (image * cells * members + member) * lanes, 0
            best = load(pooled, origin, width)
            for first in range(0, len(patches), BLOCK):
                pursue(patches, first, own_atoms, own_gram, width, steps, work)
                for patch in range(BLOCK):
                    if at(cell_of_patch, first + patch) != cell:
                        store(pooled, origin + cell * members * lanes, best)
                        cell = at(cell_of_patch, first + patch)
                        best = load(pooled, origin + cell * members * lanes, width)
                    best = larger(best, sizes(code_of(patch, width, work)))
            store(pooled, origin + cell * members * lanes, best)


def pool_cells(images: Grey, patch_shape: Shape, cell_shape: Shape, coder: Coder) -> Floats:
    """Code every patch once, and pool by cells of `cell_shape` patches.

    images: (n, height, width), at least one cell in size. Returns (n, rows, columns, L, W).
    """
    patch_rows, patch_columns = np.floor_divide(images.shape[1:], patch_shape)
    rows, columns = patch_rows // cell_shape[0], patch_columns // cell_shape[1]
    height, width = rows * cell_shape[0], columns * cell_shape[1]
    cells = (
        np.arange(height)[:, None] // cell_shape[0] * columns + np.arange(width) // cell_shape[1]
    )
    # The kernel takes whole blocks. The patches that fill the last one are zero, and pool nothing.
    cell_of_patch = np.zeros(-(-cells.size // BLOCK) * BLOCK, np.intp)
    cell_of_patch[: cells.size] = cells.ravel()
    members, _, lanes = coder.atoms.shape
    pooled = np.zeros((len(images), rows * columns, members, lanes), np.float32)
    # A read-only or strided array would make Numba compile again.
    whole = np.require(
        images[:, : height * patch_shape[0], : width * patch_shape[1]], None, ["C", "W"]
    )
    _pool_cells(whole, patch_shape, cell_of_patch, (*coder,), pooled)
    return pooled.reshape(len(images), rows, columns, members, lanes)


def unit_patches(image: Grey, patch_shape: Shape) -> Floats:
    """The patches that pooling codes, (n, values), to learn a dictionary from."""
    count = int(np.prod(np.floor_divide(image.shape, patch_shape)))
    patches = np.zeros((count, patch_shape[0] * patch_shape[1]), np.float32)
    _cut_patches(np.require(image, None, ["C", "W"]), *patch_shape, patches)
    return patches


def pooled_codes(
    tiles: Grey, dictionaries: Array, nonzeros: int, patch_shape: Shape | None = None
) -> Floats:
    """For each tile, dictionary and atom, the largest absolute OMP weight over the tile's patches.

    tiles: uint8 (n, height, width). dictionaries: (L, K, values in a patch), unit-norm atoms.
    patch_shape: (height, width), square by default. Returns float32 (n, L, K).
    Runs on the calling thread.
    """
    tiles, dictionaries = np.asarray(tiles), np.asarray(dictionaries)
    if tiles.dtype != np.uint8 or tiles.ndim != 3:
        raise ValueError(f"tiles must be uint8 (n, height, width), not {tiles.dtype} {tiles.shape}")
    if dictionaries.ndim != 3:
        raise ValueError(f"dictionaries must be (L, K, values), not {dictionaries.shape}")
    side = round(dictionaries.shape[2] ** 0.5)
    height, width = patch_shape or (side, side)
    fits = 0 < height <= tiles.shape[1] and 0 < width <= tiles.shape[2]
    if not fits or height * width != dictionaries.shape[2]:
        raise ValueError(
            f"atoms of {dictionaries.shape[2]} values are not {height}x{width} patches "
            f"of {tiles.shape[1]}x{tiles.shape[2]} tiles"
        )
    whole_tile = (tiles.shape[1] // height, tiles.shape[2] // width)
    pooled = pool_cells(tiles, (height, width), whole_tile, prepare(dictionaries, nonzeros))
    return np.ascontiguousarray(pooled[:, 0, 0, :, : dictionaries.shape[1]])
