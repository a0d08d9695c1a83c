"""Each long-lived thread of the real daemon fails, and then works again."""

import json
import signal
import socket
import sys
from contextlib import contextmanager, suppress
from urllib.request import urlopen

import psutil

from daemon.rig import FAKES
from daemon.test_steering import END_CM, FACE, STEERING, Shearer
from seamwatch.cameras import picamera
from seamwatch.cameras.feed import Feed
from seamwatch.config import Camera
from seamwatch.deployment import FOLDER, INDEX, Index, Release
from seamwatch.files import write_atomically
from seamwatch.recorder.store import list_logs
from seamwatch_bridge.codes import Reason, State
from seamwatch_bridge.steering import Basis
from support import free_port, seamwatch, wait_for

FAULTY_COMMAND = [sys.executable, FAKES / "faulty_daemon.py"]


@contextmanager
def inject_failure(site, name):
    (site.folder / f"fail-{name}").touch()
    yield
    (site.folder / f"fail-{name}").unlink()


def wait_until_raised(site, name):
    wait_for((site.folder / f"raised-{name}").exists)


def get_thread(site, name):
    return site.ask("status")["threads"][name]


def run_status(site, status=0):
    return seamwatch("status", env=site.environment, status=status)


def read_metrics(address):
    with suppress(OSError), urlopen(f"http://{address}/metrics", timeout=10) as response:
        return response.read().decode()
    return ""


def deploy_model_file(site, name):
    release = Release(number=1, id=1, when="", model=name, geometry=None)
    index = Index(releases=[release]).model_dump_json()
    write_atomically(site.folder / FOLDER / INDEX, index.encode())


def test_a_withdrawn_release_gives_no_height_whatever_fails(site, model_path, systemd):
    address, model_name = f"127.0.0.1:{free_port()}", f"{1:016}.model"
    (site.folder / FOLDER).mkdir()
    (site.folder / FOLDER / model_name).write_bytes(model_path.read_bytes())
    deploy_model_file(site, model_name)
    site.configure(model=None, metrics={"listen": address})

    with inject_failure(site, "import-prometheus_client"):
        with inject_failure(site, "first-load"):
            assert site.start(FAULTY_COMMAND).until_reason(Reason.INTERNAL_ERROR).heartbeat
            assert "READY=1" not in systemd()
        site.until_right()
        assert "Metrics server failed with ImportError" in run_status(site).stdout

        with inject_failure(site, "loader"):
            assert site.until_reason(Reason.INTERNAL_ERROR).state is State.FAULT
            assert "Loader failed with MemoryError" in site.ask("status")["problem"]
            deploy_model_file(site, f"{2:016}.model")
            systemd()
            assert not any(block.valid for block in site.watch(1))
            assert "WATCHDOG=1" not in systemd()
        blocks = []
        site.until(lambda block: blocks.append(block) or block.reason is Reason.BAD_MODEL)
        assert not any(block.valid for block in blocks)
        wait_for(lambda: "WATCHDOG=1" in systemd())

        deploy_model_file(site, model_name)
        site.until_right()
    metrics = wait_for(lambda: read_metrics(address))
    assert 'seamwatch_thread_restarts_total{thread="Journal"} 0.0' in metrics
    assert 'seamwatch_thread_restarts_total{thread="Loader"} 0.0' not in metrics


def test_capture_restarts_after_a_shortage_of_descriptors(site):
    site.start().until_right()
    daemon = psutil.Process(site.process.pid)
    limits, (capture,) = daemon.rlimit(psutil.RLIMIT_NOFILE), daemon.children()
    with site.plc() as plc:
        plc.status()
        daemon.rlimit(psutil.RLIMIT_NOFILE, (3, limits[1]))
        capture.kill()
        wait_for(lambda: "Camera supervisor failed with OSError(24" in site.log)
        wait_for(lambda: plc.status().reason is Reason.INTERNAL_ERROR)
        daemon.rlimit(psutil.RLIMIT_NOFILE, limits)
    site.until_right()
    assert "cable" not in site.log
    assert "Camera supervisor works, after" in run_status(site).stdout


def test_a_capture_process_that_crashes_is_not_blamed_on_the_cable(monkeypatch):
    monkeypatch.setattr(picamera, "build_command", lambda _: ["sh", "-c", "exit 3"])
    feed = Feed(Camera(source="picamera:0"), 0.5)
    try:
        wait_for(lambda: feed.restarts)
        assert feed.fault.reason is Reason.INTERNAL_ERROR
        assert "exited with status 3" in feed.fault.message
    finally:
        feed.stop()


def test_the_other_threads_restart_while_heights_stay_valid(site):
    address = f"127.0.0.1:{free_port()}"
    site.configure(face=FACE, steering=STEERING, metrics={"listen": address})
    with inject_failure(site, "journal"), inject_failure(site, "recorder"):
        site.start(FAULTY_COMMAND).until_right()
        wait_until_raised(site, "journal")
        assert "Recorder failed with MemoryError" in site.ask("status")["recorder"]["problem"]

    with inject_failure(site, "map"):
        shearer = Shearer(site)
        shearer.until(Basis.OFF_FACE)
        shearer.haul(END_CM)
        problem = wait_for(lambda: site.ask("status")["steering"]["problem"])
        assert "Face map writer failed with MemoryError" in problem

    with inject_failure(site, "servers"):
        wait_for(
            lambda: "Control socket failed" in site.log and "Metrics server failed" in site.log
        )
        site.until_right()
    wait_for(lambda: "seamwatch_state 1.0" in read_metrics(address))
    wait_for(lambda: "Control socket works again" in site.log)
    with inject_failure(site, "status"):
        assert "The daemon is running, but" in run_status(site, status=2).stderr

    # As a cleaner of /tmp would.
    (socket_path,) = site.runtime.glob("*.sock")
    socket_path.unlink()
    wait_for(socket_path.exists)

    with inject_failure(site, "modbus"), socket.create_connection(("127.0.0.1", site.port)):
        assert "Modbus TCP failed" in wait_for(lambda: get_thread(site, "Modbus TCP")["problem"])
    site.until_right()

    threads = site.ask("status")["threads"]
    assert {name for name, thread in threads.items() if not thread["restarts"]} == {
        "Camera supervisor",
        "Loader",
    }

    def list_unsupervised_threads():
        site.process.send_signal(signal.SIGUSR1)
        with suppress(FileNotFoundError, ValueError):
            names = json.loads((site.folder / "threads.json").read_text())
            # A pool's workers hand each exception to the decision loop.
            return {name for name in names if "ThreadPool" not in name} - set(threads)

    wait_for(lambda: list_unsupervised_threads() == {"MainThread"})
    site.stop()
    assert (site.folder / "recordings/seamwatch.map/face").exists()
    assert list_logs(site.folder / "recordings")


def test_status_does_not_call_an_unresponsive_daemon_absent(site):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(site.runtime / "daemon.sock"))
        listener.listen()
        assert "the daemon is running, but does not answer" in run_status(site, status=1).stderr
    assert "No daemon is running" in run_status(site, status=1).stderr
