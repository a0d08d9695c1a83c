"""Read block 0 a million times over TCP while decisions are published as fast as they can be.

Every register of a decision is a function of its frame number, so a mixed block shows.
"""

import argparse
import multiprocessing
import socket
import struct
import sys
import time

from rig import free_port

from seamwatch_bridge.codes import Material, Reason, State
from seamwatch_bridge.decision import Decision, Height
from seamwatch_bridge.exchange import Exchange
from seamwatch_bridge.links import Links
from seamwatch_bridge.settings import Rules, TcpSettings

_REQUEST = struct.pack(">HHHBBHH", 1, 0, 6, 1, 4, 0, 19)
_REPLY = struct.Struct(">9x19H")
_CYCLE = 30_000


def _marks(n: int) -> tuple[int, ...]:
    """Registers 7 to 15 of frame `n`."""
    return 1 + n % 3, n, n + 1, n + 2, n % 47, n % 43, n % 997, n % 991, n % 983


def _decision(n: int) -> Decision:
    material, roof, floor, marker, roof_sigma, floor_sigma, *shares = _marks(n)
    confidence, rock_share, visibility = (share / 1000 for share in shares)
    return Decision(
        State.SEEING,
        Reason.NONE,
        frame=n,
        captured_s=time.monotonic(),
        roof=Height(roof, roof_sigma),
        floor=Height(floor, floor_sigma),
        marker=Height(marker, 1),
        material=Material(material),
        confidence=confidence,
        rock_share=rock_share,
        visibility=visibility,
        model_id=n,
    )


def _read(port: int, reads: int) -> tuple[int, int]:
    """How many blocks were torn, and how many held another decision than the one before."""
    torn = changed = last = 0
    with socket.create_connection(("127.0.0.1", port)) as peer, peer.makefile("rb") as stream:
        for _ in range(reads):
            peer.sendall(_REQUEST)
            words = _REPLY.unpack(stream.read(_REPLY.size))
            frame = words[2]
            torn += (words[6], words[7:16], words[18]) != (15, _marks(frame), frame)
            changed += frame != last
            last = frame
    return torn, changed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reads", type=int, default=1_000_000)
    parser.add_argument("--clients", type=int, default=4)
    options = parser.parse_args()
    # Let the two threads interrupt each other as often as possible.
    sys.setswitchinterval(1e-5)
    port = free_port()
    exchange = Exchange(Rules(bench=True, max_age_ms=60_000))
    exchange.publish(_decision(0))
    each = options.reads // options.clients
    with (
        Links(exchange, TcpSettings(port=port)),
        multiprocessing.get_context("spawn").Pool(options.clients) as pool,
    ):
        started_s, published = time.monotonic(), 0
        readers = pool.starmap_async(_read, [(port, each)] * options.clients, chunksize=1)
        while not readers.ready():
            published += 1
            exchange.publish(_decision(published % _CYCLE))
        torn, changed = map(sum, zip(*readers.get(), strict=True))
    print(
        f"{torn} torn blocks in {each * options.clients:,} reads by {options.clients} clients, "
        f"in {time.monotonic() - started_s:.0f} s. {published:,} decisions were published, "
        f"and {changed:,} reads saw a new one."
    )
    sys.exit(bool(torn))


if __name__ == "__main__":
    main()
