"""Who may use the tool, what it takes, and what a kill leaves."""

import os
import pty
import re
import stat
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest

from calibration import kit
from seamwatch.images import encode
from seamwatch_calibration.site import limits
from seamwatch_calibration.site.access import access_key
from seamwatch_calibration.site.folder import Site
from seamwatch_calibration.site.frames import add_frame, list_frames
from seamwatch_calibration.site.label.painting import Stroke, draw
from seamwatch_calibration.web.app import create_app
from support import COMMAND, refusal, seamwatch, wait_for


@pytest.fixture(scope="module")
def tool(tmp_path_factory, face):
    site = Site(tmp_path_factory.mktemp("served"))
    add_frame(site, kit.parked(face, 0, 1)[0], "")
    with kit.Tool(site.root) as tool:
        yield tool


@pytest.fixture(scope="module")
def routes(tool):
    """Every route that the application has, and its files."""
    paths = create_app(Site(tool.root)).openapi()["paths"]
    found = [(verb, re.sub(r"\{\w+\}", "1", path)) for path in paths for verb in paths[path]]
    assert ("get", "/api/frames/1/picture") in found
    return [*found, ("get", "/main.js"), ("get", "/index.html"), ("get", "/no-such-page")]


def test_every_route_needs_the_key(tool, routes):
    stranger = tool.client(let_in=False)
    for verb, path in [*routes, ("get", "/")]:
        assert stranger.request(verb, path).status_code == 401, path
    wrong = stranger.get("/", params={"key": "密钥"})
    assert wrong.status_code == 401
    assert stranger.get("/api/frames", params={"key": tool.key}).status_code == 401
    assert tool.client().get("/api/frames/1/picture").content.startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "header",
    [
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Referer": "http://127.0.0.1:1/page"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_origin_is_refused_even_with_the_cookie(tool, routes, header):
    client = tool.client()
    for verb, path in routes:
        assert client.request(verb, path, headers=header).status_code == 403, path
    assert client.get("/api/frames", headers={"Origin": tool.url}).status_code == 200


def test_the_key_is_private_unlogged_and_replaceable(tool):
    before, old = tool.client(), tool.key
    cookie = tool.client(let_in=False).get("/", params={"key": old}).headers["set-cookie"]
    assert "HttpOnly" in cookie and old not in cookie
    shown = seamwatch("site", "key", tool.root, "--replace").stdout
    assert shown.startswith(f"{tool.url}/?key={tool.key}\n") and tool.key != old
    assert before.get("/api/frames").status_code == 401
    assert tool.client().get("/api/frames").status_code == 200
    assert stat.S_IMODE((tool.root / "access.key").stat().st_mode) == 0o600
    assert old not in tool.log and tool.key not in tool.log


def test_an_empty_or_readable_key_is_not_kept(site):
    key, path = access_key(site), site.root / "access.key"
    assert access_key(site) == key
    path.chmod(0o644)
    assert access_key(site) != key
    path.write_text("")
    assert len(access_key(site)) == 32


def test_a_terminal_is_shown_the_url_and_a_qr_code(site):
    reader, terminal = pty.openpty()
    line, shown = [*COMMAND, "calibrate", site.root, "--listen", "127.0.0.1:0"], b""
    with subprocess.Popen(line, stdout=terminal) as process:
        os.close(terminal)
        try:
            while shown.count("█".encode()) < 100:
                shown += os.read(reader, 4096)
        finally:
            process.kill()
    os.close(reader)
    assert f"/?key={access_key(site)}".encode() in shown


def test_it_opens_one_socket_and_gives_way(tool):
    process = psutil.Process(tool.process.pid)
    listening = [it.laddr.ip for it in process.net_connections() if it.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    assert process.nice() >= 10


def test_a_bad_address_is_one_line(tool, site):
    assert "every network" in refusal("calibrate", site.root, "--listen", "0.0.0.0:0")
    assert "IP address and a port" in refusal("calibrate", site.root, "--listen", "8480")
    assert "in use" in refusal("calibrate", site.root, "--listen", tool.url.removeprefix("http://"))


def test_uploads_have_limits_and_names_are_not_paths(tool, face):
    client, site = tool.client(), Site(tool.root)

    def upload(name, content):
        return client.post("/api/upload/frames", params={"name": name}, content=content)

    unstated_length = (bytes(2**20) for _ in range(limits.PICTURE_MB + 1))
    assert "limit of 40 MB" in upload("a.png", unstated_length).json()["error"]
    assert upload("a.mp4", b"no video").json()["error"].startswith("a.mp4: is damaged")
    assert upload("a.zip", b"no clip").json()["error"].startswith("a.zip: ")
    assert client.post("/api/frames/1/strokes", content=bytes(2**20 + 1)).status_code == 413
    bad_stroke = {"value": 9, "radius": 5, "points": [[1, 1]]}
    reply = client.post("/api/frames/1/strokes?revision=none", json=bad_stroke)
    assert reply.json()["error"] == "value: must be at most 3. Correct it."
    assert len(list_frames(site)) == 1
    [added] = upload("../out.png", encode(kit.parked(face, 700, 1)[0])).json()
    assert added["name"] == "../out.png"
    assert not [*tool.root.parent.rglob("out.png"), *tool.root.glob(".scratch/*")]


def test_a_change_that_is_sent_again_with_its_key_is_made_once(tool):
    client, [frame, *_] = tool.client(), list_frames(Site(tool.root))
    for x in (10, 30, 50):
        draw(frame, Stroke(value=1, radius=3, points=[(x, 10)]))
    path = f"/api/frames/1/undo?revision={frame.revision()}"
    with ThreadPoolExecutor() as pool:
        tries = [pool.submit(client.post, path, headers={"Idempotency-Key": "a"}) for _ in range(4)]
    assert {it.result().json()["revision"] for it in tries} == {frame.revision()}
    assert frame.mask()[10, [10, 30, 50]].tolist() == [1, 1, 0]
    assert client.post(path, headers={"Idempotency-Key": "b"}).status_code == 409


def test_an_upload_that_stalled_does_not_hold_up_its_repeat(tool, face):
    content, carry_on = encode(kit.parked(face, 1400, 1)[0]), threading.Event()

    def stalling():
        yield content[:1000]
        carry_on.wait(60)
        yield content[1000:]

    def upload(body):
        path, key = "/api/upload/frames?name=a.png", {"Idempotency-Key": "c"}
        return tool.client().post(path, content=body, headers=key)

    with ThreadPoolExecutor() as pool:
        first = pool.submit(upload, stalling())
        for working in (True, False):
            wait_for(lambda own=working: tool.client().get("/api/working/c").json() == own)
        assert upload(content).json()[0]["new"]
        carry_on.set()
    assert "cut short" in first.result().json()["error"]
    assert upload(content).json()[0]["new"]


@pytest.mark.slow
def test_a_kill_loses_no_acknowledged_stroke_of_two_racing_tabs(site, face):
    frame = add_frame(site, kit.parked(face, 0, 1)[0], "")
    places = iter([(x, y) for y in range(5, 480, 10) for x in range(5, 640, 10)])
    saved, conflicts = [], threading.Event()

    def paint(client):
        revision = "none"
        with suppress(httpx.TransportError):
            for place in places:
                dot = {"value": 1, "radius": 2, "points": [place]}
                reply = client.post(f"/api/frames/1/strokes?revision={revision}", json=dot)
                if reply.status_code == 409:
                    conflicts.set()
                    reply = client.get("/api/frames/1/paint")
                else:
                    saved.append(place)
                revision = reply.raise_for_status().json()["revision"]

    for count in (10, 25):
        with ThreadPoolExecutor() as pool, kit.Tool(site.root) as tool:
            tabs = [pool.submit(paint, tool.client()) for _ in range(2)]
            wait_for(lambda count=count: len(saved) >= count, 90)
        for tab in tabs:
            tab.result()
        mask = frame.mask()
        assert all(mask[y, x] == 1 for x, y in saved)
    assert conflicts.is_set()
