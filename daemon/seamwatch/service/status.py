"""What the daemon says of itself, to `status`, the calibration tool and Prometheus."""

import time
from dataclasses import asdict
from typing import Any

from seamwatch.service.loader import Loader
from seamwatch.service.loop import DecisionLoop
from seamwatch_bridge.codes import State
from seamwatch_bridge.links import Links
from seamwatch_bridge.supervision import list_supervised_threads

_RATE_OVER_S = 3.0


def describe(loop: DecisionLoop, loader: Loader, links: Links) -> dict[str, Any]:
    now_s, told = time.monotonic(), loop.told()
    feed, judge, verdict, fault = loop.feed, loop.judge, loop.verdict, loop.fault
    model, recorder = judge.setup.model if judge else None, loop.recorder
    reading = verdict.reading if verdict and told.state is State.SEEING else None
    timings = list(loop.timings)
    judged = [timing for timing in timings if timing.judged] or timings
    recent = [timing.decided_s for timing in timings if now_s - timing.decided_s < _RATE_OVER_S]
    return {
        "config": str(loop.config.path),
        "bench": loop.config.bench,
        "watch": loop.config.watch,
        "plc": told.as_dict(),
        "gaps": told.gaps_as_dict(),
        "pose": reading
        and {
            "confirmed": reading.pose_confirmed,
            "distance": round(reading.distance, 3),
            "roll_deg": round(reading.roll_deg, 1),
        },
        "registers": told.words(),
        "meaning": told.reason.meaning,
        "problem": fault and fault.message,
        "loop_idle_ms": round((now_s - loop.turned_s) * 1000),
        "decided": loop.decided,
        "totals": loop.totals.as_dict(),
        "compute_ms": _quantiles([timing.compute_s for timing in judged]),
        "latency_ms": _quantiles([timing.latency_s for timing in judged]),
        "camera": {
            "name": feed.camera.name,
            "size": verdict and verdict.signature.size,
            "fps": round((len(recent) - 1) / (recent[-1] - recent[0]), 1) if recent[1:] else 0,
            "received": feed.received,
            "dropped": feed.dropped,
            "restarts": feed.restarts,
            "problem": (camera_fault := feed.fault) and camera_fault.message,
        },
        "model": model
        and {
            "method": model.record.method,
            "passed_dust_check": model.passed_dust_check,
            "geometry": bool(judge and judge.setup.geometry),
        },
        "links": {name: asdict(health) for name, health in links.health().items()},
        "recorder": recorder and recorder.health(),
        "threads": {
            thread.name: {"problem": thread.problem, "restarts": thread.restart_count}
            for thread in list_supervised_threads()
        },
        "reloads": loader.reloads,
        "reload_refused": loader.refusal,
    }


def _quantiles(seconds: list[float]) -> dict[str, float] | None:
    if not seconds:
        return None
    ranked = sorted(seconds)
    return {f"p{n}": round(ranked[len(ranked) * n // 100] * 1000, 2) for n in (50, 99)}
