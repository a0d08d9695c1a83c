"""Any bytes, split anywhere, never crash the framer or draw a reply that is not owed."""

import random
import struct
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.kit import framed, read_request
from seamwatch_bridge.rtu_framer import RtuFramer

UNIT = 1
POLL = read_request()
WRITE_ONE = bytes.fromhex("01 06 0065 0007")
OURS = [POLL, WRITE_ONE, bytes.fromhex("01 10 0064 0002 04 0001 0002"), b"\x01\x2b\x0e\x01\x00"]


def foreign_frames(unit, data):
    """One of each shape that another unit's exchanges, or a broadcast, can have."""
    data += b"\0" * (len(data) % 2)
    shapes = [
        read_request(len(data) * 257, 2, unit, function=3),
        bytes([unit, 3, len(data)]) + data,
        struct.pack(">BBHHB", unit, 16, 100, len(data) // 2, len(data)) + data,
        struct.pack(">BBHH", unit, 16, 100, 2),
        struct.pack(">BBHH", unit, 6, 100, 2),
        bytes([unit, 0x83, 2]),
        bytes([unit, 17]),
        bytes([unit, 0x41]) + data,
    ]
    return [framed(shape) for shape in shapes]


def hear(framer, stream, cuts=()):
    """What a server would answer, if each batch were followed by 3.5 characters of silence."""
    edges = [0, *sorted({cut % len(stream) for cut in cuts} - {0}), len(stream)]
    answered = []
    for start, end in pairwise(edges):
        framer.feed(stream[start:end])
        if (framer.in_step or end == len(stream)) and (request := framer.silence()):
            answered.append((end, request))
    return answered


# Other units' data holds whole requests for us, as it might if they logged the bus.
payloads = st.lists(
    st.binary(min_size=1, max_size=20) | st.just(framed(POLL)), min_size=1, max_size=6
)
foreign = st.builds(foreign_frames, st.sampled_from([0, 2, 16, 247]), payloads.map(b"".join))
traffic = st.lists(foreign.flatmap(st.sampled_from), min_size=1, max_size=6).map(b"".join)
noise = st.binary(max_size=300).filter(lambda data: not data.startswith(framed(POLL)))
splits = st.lists(st.integers(0, 2000), max_size=20) | st.just(range(400))


@settings(max_examples=150)
@given(traffic, splits)
def test_other_units_traffic_draws_nothing(stream, cuts):
    assert hear(RtuFramer(UNIT), stream, cuts) == []


@settings(max_examples=150)
@given(noise | traffic, st.sampled_from(OURS), splits)
def test_our_request_is_found_after_anything(before, request, cuts):
    stream = before + framed(request)
    assert hear(RtuFramer(UNIT), stream, cuts) == [(len(stream), request)]


@given(st.sampled_from(OURS), st.integers(0, 200))
def test_one_flipped_bit_draws_nothing(request, bit):
    frame = bytearray(framed(request))
    frame[bit // 8 % len(frame)] ^= 1 << bit % 8
    assert hear(RtuFramer(UNIT), bytes(frame)) == []


def test_after_known_traffic_a_poll_needs_no_long_silence():
    framer = RtuFramer(UNIT)
    framer.feed(b"".join(foreign_frames(2, b"abcd")[:-1]) + framed(POLL))
    assert framer.in_step


def test_a_request_that_the_master_gave_up_on_is_not_answered():
    other = framed(read_request(unit=2))
    assert hear(RtuFramer(UNIT), framed(POLL) + other) == []
    assert hear(RtuFramer(UNIT), framed(POLL) * 9) == [(72, POLL)]


def test_halves_parted_by_a_long_silence_are_no_request():
    framer = RtuFramer(UNIT)
    assert hear(framer, framed(POLL)[:4]) == hear(framer, framed(POLL)[4:]) == []


def test_an_unknown_function_is_owed_a_refusal_but_an_exception_nothing():
    assert hear(RtuFramer(UNIT), framed(b"\x01\x41abc")) == [(7, b"\x01\x41abc")]
    assert hear(RtuFramer(UNIT), framed(b"\x01\x83\x02")) == []


@pytest.mark.parametrize("cuts", [(), range(8)])
def test_our_own_echo_is_not_a_request(cuts):
    framer = RtuFramer(UNIT)
    for _ in range(3):
        assert hear(framer, framed(WRITE_ONE), cuts) == [(8, WRITE_ONE)]
        assert hear(framer, framer.frame_reply(WRITE_ONE), cuts) == []


def test_on_a_line_without_echo_the_same_write_is_answered_again():
    framer = RtuFramer(UNIT)
    framer.frame_reply(b"\x01\x04\x02\x00\x01")
    for _ in range(3):
        assert hear(framer, framed(WRITE_ONE)) == [(8, WRITE_ONE)]
        framer.frame_reply(WRITE_ONE)


def test_fuzz():
    """Mangled frames of every function. Whatever is answered was really on the line, whole."""
    rng = random.Random(0)
    framer = RtuFramer(UNIT)
    answers = 0
    for _ in range(6000):
        stream = b""
        for _ in range(rng.randint(1, 5)):
            head = bytes([rng.choice([0, 1, 1, 2]), rng.choice([rng.randrange(45), 3, 16, 0x90])])
            body = rng.randbytes(rng.choice([0, 1, 3, 4, 4, 9, 40, 280]))
            frame = framed(rng.choice([head + body, head + body, *OURS]))
            stream += rng.choice([frame, frame, frame[: rng.randrange(1, len(frame))], body + b"."])
        for end, request in hear(framer, stream, [rng.randrange(2000) for _ in range(5)]):
            assert stream[:end].endswith(framed(request))
            assert request[0] == UNIT
            assert request[1] < 0x80
            answers += 1
        assert hear(framer, framed(POLL)) == [(8, POLL)]
    assert answers > 1000
