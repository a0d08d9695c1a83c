"""A stored trial's damaged results are computed again."""

import numpy as np

from seamwatch.images import encode
from seamwatch.recorder.thumbnails import SIGNATURE, Header
from seamwatch_calibration.reporting.trial import workers

ROWS = np.arange(3.0)
JPEG = encode(np.zeros((24, 32), np.uint8), ".jpg")
THUMBNAILS = SIGNATURE + Header(0, 0, 0, 1, 0, 1, False, 640, 480, 1).packed(JPEG)


def test_a_damaged_result_is_never_taken_as_done(tmp_path, monkeypatch):
    def compute_arrays(setup):
        return {"rows": ROWS, "lost": np.array(7), "thumbnails": np.frombuffer(THUMBNAILS, "u1")}

    monkeypatch.setattr(workers, "_setup", lambda root, choice: None)
    task = workers.Task(tmp_path / "a.npz", compute_arrays, (), 1, frozenset(compute_arrays(None)))
    workers._do(tmp_path, "checked", task)
    content = task.result.read_bytes()
    for index in range(len(content)):
        flipped = bytearray(content)
        flipped[index] ^= 1 << index % 8
        task.result.write_bytes(flipped)
        if workers._has_intact_result(task):
            with np.load(task.result) as arrays:
                assert (arrays["rows"].tolist(), arrays["lost"]) == (ROWS.tolist(), 7)
    task.result.write_bytes(content)
    assert workers._has_intact_result(task)
    task.result.with_suffix(".thumbnails").write_bytes(THUMBNAILS[:-1])
    assert not workers._has_intact_result(task)
    task.result.with_suffix(".thumbnails").unlink()
    assert not workers._has_intact_result(task)
