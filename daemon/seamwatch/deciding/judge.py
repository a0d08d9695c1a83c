"""One frame in, one decision out."""

from dataclasses import dataclass, field, replace

import numpy as np

from seamwatch.cameras.messages import Frame
from seamwatch.cameras.shaping import size_of
from seamwatch.config import SourceKind
from seamwatch.deciding.fit import FirstCamera, foreign_to_model, misfit
from seamwatch.deciding.odometer import Odometer
from seamwatch.deciding.repeats import Novelty, Repeats
from seamwatch.deciding.setup import Setup
from seamwatch.deciding.usual import KeptMotion
from seamwatch.fault import Fault
from seamwatch.geometry import CameraSignature
from seamwatch.landmark import Sighting
from seamwatch.vision.arrays import Grey
from seamwatch.vision.pipeline import Pipeline
from seamwatch.vision.reading import Blindness, Contact, Missing, Reading, Travel, View
from seamwatch_bridge.codes import Flag, Material, Reason, State
from seamwatch_bridge.decision import Decision, Gap, Height
from seamwatch_bridge.plc_inputs import PlcInputs

_KEY_FRAMES_APART_S = 5.0
_REASONS = {
    Missing.NOT_IN_VIEW: Reason.NO_CONTACT,
    Missing.UNSURE: Reason.TOO_UNCERTAIN,
    Missing.THIN_ROCK: Reason.THIN_ROCK,
    Missing.COAL_TO_EDGE: Reason.COAL_TO_EDGE,
    Missing.HIDDEN: Reason.HIDDEN,
}
_NO_INPUTS = PlcInputs()


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    image: Grey = field(compare=False)
    signature: CameraSignature
    view: View
    reading: Reading | None = None
    """Without the contacts that anything but the picture has ruled out, other than the pose."""
    fault: Fault | None = None
    dead_since_s: float | None = None
    """From when on earlier heights came from a picture that is now known to be dead."""


class Judge:
    """It keeps the mosaic, so the frames of one camera go to one judge, in order."""

    def __init__(
        self,
        setup: Setup,
        *,
        kind: SourceKind = SourceKind.RECORDING,
        previous: Judge | None = None,
        view: View | None = None,
        remember: bool = True,
        confirms_pose: bool | None = None,
    ) -> None:
        """What `previous` learnt of the camera is kept. `view` overrides the setup's.

        Without `remember`, nothing is written. By default only a bench needs no confirmed pose.
        """
        self.setup = setup
        self._kind = kind
        self._given_view = view
        live = kind is not SourceKind.RECORDING
        self._flags = Flag.NONE if live else Flag.RECORDING
        self._repeats = Repeats(live=live)
        self._first_camera = FirstCamera(setup, lasting=live)
        self._remember = remember
        self._confirms_pose = not setup.config.bench if confirms_pose is None else confirms_pose
        self._odometer = Odometer(on_arm=setup.rules.arm_mounted)
        self._motion = KeptMotion(setup, lasting=live and remember)
        self._watcher = setup.geometry.landmark_watcher() if setup.geometry else None
        if previous:
            self._inherit(previous)
        self._signature: CameraSignature | None = None
        self._view = View()
        self._pipeline: Pipeline | None = None
        self._fault: Fault | None = None
        self._last: Verdict | None = None
        self._novel_s: float | None = None

    def _inherit(self, previous: Judge) -> None:
        old, new = previous.setup, self.setup
        same_camera = old.config.camera == new.config.camera
        if same_camera:
            self._repeats = previous._repeats
        if old.geometry == new.geometry:
            self._watcher, self._motion = previous._watcher, previous._motion
        # The signature is there to notice new camera settings, and may not be on the disk yet.
        both_live = SourceKind.RECORDING not in (previous._kind, self._kind)
        same_geometry = previous._first_camera.geometry == self._first_camera.geometry
        if same_geometry and (same_camera or both_live):
            self._first_camera = previous._first_camera

    def misfit(self, signature: CameraSignature) -> Fault | None:
        """Why no frame of this camera can be judged."""
        setup = self.setup
        return (
            setup.fault
            or misfit(setup, signature, self._given_view or setup.view)
            or self._first_camera.misfit(signature)
            or (None if setup.config.bench else foreign_to_model(setup, signature))
        )

    def judge(self, frame: Frame, number: int, inputs: PlcInputs = _NO_INPUTS) -> Verdict:
        """A frame from the configured camera, and the PLC's inputs at its capture."""
        camera = self.setup.config.require_camera()
        image = np.frombuffer(frame.pixels, np.uint8).reshape(frame.size[::-1])
        signature = CameraSignature(
            source=camera.name,
            size=frame.size,
            rotation=camera.rotation,
            native_size=frame.native_size,
            identity=frame.identity,
        )
        return self.step(image, frame.captured_s, signature, number, frame.opening, inputs)

    def step(
        self,
        image: Grey,
        captured_s: float,
        signature: CameraSignature,
        number: int,
        opening: int = 0,
        inputs: PlcInputs = _NO_INPUTS,
    ) -> Verdict:
        """`number` counts the frames decided, this one included."""
        assert size_of(image) == signature.size
        if signature != self._signature:
            self._take_up(signature)
        blank = Decision(
            frame=number, captured_s=captured_s, flags=self._flags, model_id=self.setup.id
        )
        verdict = Verdict(blank, image, signature, self._view)
        travel = self._odometer.travel(inputs, captured_s)
        # On a bench the travel is make-believe.
        travel = travel if self._confirms_pose else None
        # A covered lens stands still too, and has a reason of its own.
        blind = self._last.reading.blind if self._last and self._last.reading else None
        # Also in a fault, or a camera that froze during it would be believed afterwards.
        novelty = self._repeats.novelty(
            image, self._view.ignored, opening, captured_s, None if blind else travel
        )
        if novelty in (Novelty.NEW, Novelty.UNPROVEN) or self._novel_s is None:
            self._novel_s = captured_s
        # An encoder repeats a dark picture exactly, as it drops the little noise that is in it.
        repeats_darkness = blind is Blindness.DARK and self._kind is SourceKind.RTSP
        if self._fault:
            frozen = self._frozen(verdict, novelty, self._novel_s, captured_s)
            return frozen or _in_fault(verdict, self._fault)
        if novelty is not Novelty.NEW and not repeats_darkness:
            frozen = self._frozen(verdict, novelty, self._novel_s, captured_s)
            # The last decision stands and goes on ageing.
            return frozen or self._last or replace(verdict, decision=_undecided(blank, None))
        self._last = self._read(verdict, captured_s, travel)
        self._motion.save_if_grown()
        return self._last

    def forget(self) -> None:
        """Start again with an empty mosaic."""
        self._signature = None

    def _take_up(self, signature: CameraSignature) -> None:
        self._view = self._given_view or self.setup.view
        self._fault = self.misfit(signature)
        self._pipeline = (
            None if self._fault else self.setup.pipeline(self._view, self._motion.usual)
        )
        self._last = None
        self._signature = signature
        if self._remember and not self._fault:
            self._first_camera.adopt(signature)

    def _frozen(
        self, verdict: Verdict, novelty: Novelty, novel_s: float, captured_s: float
    ) -> Verdict | None:
        # An encoder may repeat a still scene exactly, until its next key frame.
        patience_s = _KEY_FRAMES_APART_S if self._kind is SourceKind.RTSP else 0
        if novelty is Novelty.STUCK:
            what = "its picture stands still while the PLC says that it moves"
            verdict = replace(verdict, dead_since_s=self._repeats.still_since_s)
        elif captured_s - novel_s > max(patience_s, self.setup.max_age_s):
            what = "repeats one frame"
        else:
            return None
        frozen = f"{verdict.signature.source}: {what}. Check the camera and its cable."
        verdict = replace(verdict, decision=_undecided(verdict.decision, novel_s))
        return _in_fault(verdict, Fault(Reason.FROZEN, frozen))

    def _read(self, verdict: Verdict, captured_s: float, travel: Travel | None) -> Verdict:
        assert self._pipeline and self.setup.model
        reading = self._pipeline.step(verdict.image, captured_s, travel)
        sighting = Sighting.IN_PLACE
        if self._watcher:
            sighting = self._watcher.step(verdict.image, captured_s, clear=not reading.blind)
        if sighting is Sighting.MOVED:
            moved = "the fixed machine part has moved. Check the mount, and measure again"
            return _in_fault(
                verdict, Fault(Reason.CAMERA_MOVED, f"{verdict.signature.source}: {moved}.")
            )
        # On a bench, a model may still name the material in pictures of another size.
        fault = foreign_to_model(self.setup, verdict.signature)
        if reading.blind:
            withheld = Reason[reading.blind.name]
        elif sighting is Sighting.UNSURE:
            withheld = Reason.REFERENCE_HIDDEN
        else:
            withheld = fault.reason if fault else Reason.NONE
        if withheld:
            reading = replace(reading, roof=None, floor=None, marker=None)
        elif self.setup.geometry and self._confirms_pose and not reading.pose_confirmed:
            withheld = Reason.POSE_UNCONFIRMED
        roof_gap, floor_gap = (
            Gap(_REASONS[gap.why], self._height(gap.coal_ends))
            for gap in (reading.roof_gap, reading.floor_gap)
        )
        decision = replace(
            verdict.decision,
            state=State.BLIND if reading.blind else State.SEEING,
            reason=withheld or (Reason.NONE if self.setup.geometry else Reason.NO_GEOMETRY),
            roof=self._height(reading.roof),
            floor=self._height(reading.floor),
            marker=self._height(reading.marker),
            roof_gap=roof_gap,
            floor_gap=floor_gap,
            material=Material(reading.material),
            confidence=float(reading.confidence),
            rock_share=float(reading.rock_share),
            visibility=float(reading.visibility),
            flags=self._flags
            | (Flag.WASH_LENS if reading.wash_lens else Flag.NONE)
            | (Flag.RECALIBRATE if reading.recalibrate else Flag.NONE),
            failed_dust_check=not self.setup.model.passed_dust_check,
            notices_change=self.setup.model.recogniser.notices_change,
        )
        return replace(verdict, decision=decision, reading=reading, fault=fault)

    def _height(self, contact: Contact | None) -> Height | None:
        return Height(contact.mm, contact.sigma_mm) if contact and self.setup.geometry else None


def _undecided(decision: Decision, captured_s: float | None) -> Decision:
    return replace(decision, frame=decision.frame - 1, captured_s=captured_s)


def _in_fault(verdict: Verdict, fault: Fault) -> Verdict:
    decision = replace(verdict.decision, state=State.FAULT, reason=fault.reason)
    return replace(verdict, decision=decision, fault=fault)
