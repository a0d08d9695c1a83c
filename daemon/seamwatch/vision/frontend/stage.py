"""The front end as one step: a camera frame in, the mosaic and the pose out."""

from typing import NamedTuple

from seamwatch.vision.arrays import Grey
from seamwatch.vision.frontend.lens_soiling import LensWatch
from seamwatch.vision.frontend.mosaic import Mosaic
from seamwatch.vision.frontend.parallax import Parallax
from seamwatch.vision.frontend.pose import Estimate, PoseTracker, UsualMotion
from seamwatch.vision.frontend.rectify import Rectifier, inverse
from seamwatch.vision.frontend.visibility import judge_visibility, measure_detail
from seamwatch.vision.reading import Blindness, Travel


class Sight(NamedTuple):
    visibility: float
    blind: Blindness | None
    estimate: Estimate = Estimate()


class FrontEnd:
    def __init__(self, rectifier: Rectifier, usual: UsualMotion) -> None:
        self.rectifier = rectifier
        self.mosaic = Mosaic(rectifier)
        self.lens = LensWatch(rectifier.looked_at.shape)
        self.parallax = Parallax(rectifier)
        self._pose = PoseTracker(rectifier, self.mosaic, usual)

    def step(self, frame: Grey, time_s: float, travel: Travel | None) -> Sight:
        """A blind frame changes nothing, so the next one may still be found on the mosaic."""
        small, looked_at = self.rectifier.shrink(frame), self.rectifier.looked_at
        detail, usable = measure_detail(small), looked_at & ~self.lens.stuck
        visibility, blind = judge_visibility(detail, usable)
        if blind:
            return Sight(visibility, blind)
        before = self.mosaic.homography
        moved = self.mosaic.follow(small, usable)
        after = self.mosaic.homography
        self.parallax.watch(small, None if moved is None else inverse(after) @ before, after)
        if moved is None:
            self._pose.restart()
        self.lens.watch(detail, moved, looked_at)
        estimate = self._pose.update(travel, time_s)
        self.mosaic.add(small, usable, time_s)
        return Sight(visibility, None, estimate)
