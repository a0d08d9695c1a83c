"""Capture times of network cameras, and how often the log speaks."""

import logging
import math
from itertools import repeat

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seamwatch.cameras.stream_clock import Memory, StreamClock
from seamwatch.cameras.timestamp_steps import StepCompensator
from seamwatch.service.journal import ChangeLog
from seamwatch_bridge.codes import Reason, State
from seamwatch_bridge.registers import Status


def listen(frames, memory=None):
    """Each frame is its stamp, its arrival and its camera time. NaN for one that is not trusted."""
    clock, times = StreamClock(0.2, memory or Memory()), []
    for stamp_s, arrival_s, camera_s in frames:
        clock.hear(stamp_s, arrival_s, camera_s)
        times.append(stamp_s + clock.offset_s if clock.trusted else math.nan)
    return np.array(times), clock.memory


@given(
    st.floats(-1e5, 1e5),
    st.integers(0, 30),
    st.lists(st.floats(-0.09, 0.3), min_size=20, max_size=80),
)
def test_no_frame_of_a_stream_looks_younger_than_it_is(epoch_s, backlog, changes):
    frames, lag_s = [], 0.0
    for number, change_s in enumerate([0.0] * (backlog + 25) + changes):
        lag_s, exposed_s = max(0, lag_s + change_s), number / 10
        arrival_s = max(exposed_s + lag_s, backlog / 10 + number / 1000)
        frames.append((exposed_s + epoch_s, arrival_s, None))
    errors = listen(frames)[0] - np.arange(len(frames)) / 10
    assert np.count_nonzero(np.isfinite(errors)) >= 5 and np.nanmax(np.abs(errors)) < 0.003


@pytest.mark.parametrize(
    ("stamp_s", "steady"),
    [
        (lambda now: now * (1 - 50e-6), True),
        (lambda now: now * (1 + 50e-6), True),
        (lambda now: now * 1.005, True),
        (lambda now: now + 60 * (now > 100) - 5000 * (now > 200), True),
        (lambda now: now * 0.999, False),
        (lambda now: now * 0.9, False),
        (lambda now: now * 1.2, False),
        (lambda now: now * 0, False),
    ],
    ids=["50 ppm slow", "50 ppm fast", "fast", "jumps", "slow", "very slow", "very fast", "stuck"],
)
def test_a_clock_that_is_off_gives_one_steady_answer_for_hours(stamp_s, steady):
    now_s = np.arange(0, 7200, 0.2)
    arrivals = now_s + np.random.default_rng(0).exponential(0.008, len(now_s))
    times, _ = listen(zip(stamp_s(now_s), arrivals, [None] * len(now_s), strict=True))
    trusted = np.isfinite(times[25:])
    assert trusted[-1] == steady and np.count_nonzero(np.diff(trusted)) <= (not steady)
    assert not steady or np.abs(times - now_s)[25:].max() < 0.05


@pytest.mark.parametrize(
    ("was_behind", "pause_s", "is_behind", "set_by_s", "trusted"),
    [
        (2, 1, 2, 0, False),
        (0, 1, 2, 0, False),
        (2, 1, 0, 0, True),
        (0, 1, 0, -(10**8), True),
        (2, 1, 2, 10**8, False),
        (2, 1, 2, None, False),
        (0, 1, 0, None, True),
        (2, 30, 0, None, True),
    ],
)
def test_a_new_connection_must_show_that_it_is_fresh(
    was_behind, pause_s, is_behind, set_by_s, trusted
):
    """`set_by_s` is a step of the camera's clock in between, or None if it sends no reports."""

    def connection(start_s, lag, step_s):
        for stamp_s in np.arange(0, 12, 0.1):
            reported = set_by_s is not None and stamp_s > 4
            exposed_s = start_s + stamp_s
            yield stamp_s, exposed_s + lag(stamp_s), exposed_s + step_s if reported else None

    _, memory = listen(connection(0, lambda at: was_behind * (at > 6), 0))
    start_s = memory.heard_s + pause_s - is_behind
    times, _ = listen(connection(start_s, lambda _: is_behind, set_by_s), memory)
    assert np.isfinite(times[-1]) == np.isfinite(times).any() == trusted


def compensate(frames, reorder_depth=0):
    compensator = StepCompensator()
    for timestamp_s, *rest in frames:
        yield timestamp_s + compensator.compute_shift(timestamp_s, reorder_depth), *rest


@pytest.mark.parametrize("fps", [5, 10, 25])
@pytest.mark.parametrize("step_s", [0.3, 0.5, 0.7, 0.9, 1.0, 1.1, 1.3])
def test_timestamps_that_step_back_cause_no_lag(step_s, fps):
    exposures_s = np.arange(60 * fps) / fps
    arrivals_s = exposures_s + np.random.default_rng(0).exponential(0.004, len(exposures_s))
    timestamps_s = exposures_s - step_s * (exposures_s // 20)
    times_s, _ = listen(compensate(zip(timestamps_s, arrivals_s, repeat(None), strict=False)))
    assert np.abs(times_s - exposures_s)[3 * fps :].max() < 0.03


@pytest.mark.parametrize("step_s", [0, 0.3, 0.5, 0.7, 0.9])
@pytest.mark.parametrize(("order", "depth"), [((2, 1), 1), ((3, 1, 2), 1), ((4, 2, 1, 3), 2)])
def test_b_frames_are_no_step_and_hide_none(order, depth, step_s):
    indices = np.array([start + index for start in range(0, 600, len(order)) for index in order])
    arrivals_s = np.maximum.accumulate(indices) / 25
    timestamps_s = indices / 25 - step_s * (indices > 240)
    frames = list(compensate(zip(timestamps_s, arrivals_s, repeat(None), strict=False), depth))
    assert step_s or [frame[0] for frame in frames] == list(timestamps_s)
    errors_s = listen(frames)[0] - indices / 25
    assert np.abs(errors_s[-100:]).max() < 0.01


@given(
    st.floats(0.15, 0.9) | st.floats(-0.9, -0.15),
    st.integers(1, 4),
    st.sampled_from(["growing", "sudden"]),
)
def test_stray_timestamps_hide_no_lag(error_s, length, lag_kind):
    indices = np.arange(1200)
    lags_s = np.clip(indices - 100, 0, None) * 0.002 if lag_kind == "growing" else indices > 100
    timestamps_s = indices / 10 - error_s * ((indices > 50) & (indices % 20 < length))
    arrivals_s = indices / 10 + lags_s
    times_s, _ = listen(compensate(zip(timestamps_s, arrivals_s, repeat(None), strict=False)))
    assert np.isfinite(times_s[45]) and np.isnan(times_s[400:]).all()


@pytest.mark.parametrize("dropped_count", [0, 6])
def test_a_step_hides_no_earlier_lag(dropped_count):
    indices = np.delete(np.arange(300), np.s_[150 - dropped_count : 150])
    timestamps_s, arrivals_s = indices / 10 - 0.3 * (indices > 150), indices / 10 + (indices > 50)
    times_s, memory = listen(compensate(zip(timestamps_s, arrivals_s, repeat(None), strict=False)))
    assert np.isnan(times_s[70:]).all() and memory.lag_s > 0.95


def test_a_delay_that_begins_at_a_step_is_lag():
    indices = np.arange(200)
    frames = zip(indices / 10 - 0.5 * (indices > 100), indices / 10 + (indices > 100), strict=True)
    times_s, _ = listen(compensate((*frame, None) for frame in frames))
    assert np.isfinite(times_s[100]) and np.isnan(times_s[120:]).all()


@given(st.lists(st.tuples(st.sampled_from([0, 11, 40, 42]), st.integers(1, 80)), max_size=25))
def test_a_state_that_lasts_is_always_logged(spells):
    log, tick, logged = ChangeLog(), 0, ""
    for code, ticks in spells:
        state = {0: State.SEEING, 11: State.BLIND}.get(code, State.FAULT)
        for _ in range(ticks):
            tick += 1
            logged = log.note(Status(state=state, reason=Reason(code)), None, tick / 10) or logged
        if ticks > (11 if state is State.FAULT else 51):
            assert logged.startswith(state.name.lower())
        assert ticks <= 51 or not code or f"reason {code}" in logged


def test_the_log_reports_changes_and_only_counts_a_flicker(caplog):
    caplog.set_level(logging.INFO, "seamwatch")
    log = ChangeLog()
    clear, contactless = (
        Status(state=State.SEEING, reason=r) for r in (Reason.NONE, Reason.NO_CONTACT)
    )
    dust = Status(state=State.BLIND, reason=Reason.DUST)
    fault = Status(state=State.FAULT, reason=Reason.FROZEN)
    for tick in range(6000):
        log.note((clear, contactless)[tick % 2], None, tick / 10)
    assert caplog.messages == ["seeing"]
    for tick in range(6000, 12000):
        log.note((clear, dust)[tick % 2], None, tick / 10)
    assert len(caplog.messages) <= 25 and "brief changes" in caplog.text
    for tick in range(12000, 12011):
        log.note(fault, "it repeats", tick / 10)
    assert caplog.messages[-1].startswith("fault, reason 41: it repeats")
