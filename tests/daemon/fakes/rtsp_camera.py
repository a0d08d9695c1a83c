"""A network camera on loopback: H.264, H.265 or JPEG over RTP, with RTCP sender reports.

As a real one does, it films by its own clock whether or not anyone watches, lets a viewer join
between two key frames, may stay behind from one connection to the next, and may drop packets
before TCP or step its timestamps.
"""

import base64
import hashlib
import itertools
import random
import re
import socketserver
import struct
import threading
import time
from contextlib import contextmanager, suppress

import cv2

from daemon.videos import encode_frames

FPS = 10
_NTP_TO_UNIX = 2_208_988_800
_MOST_BYTES = 1400
_NONCE = "7f3a9c"
_MEDIA = {
    "jpeg": "26",
    "h264": "96\r\na=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1",
    "hevc": "96\r\na=rtpmap:96 H265/90000",
}


def _jpeg_payloads(grey):
    """RFC 2435."""
    options = [cv2.IMWRITE_JPEG_QUALITY, 95]
    jpeg = cv2.imencode(".jpg", cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), options)[1].tobytes()
    place, tables, marker = 2, b"", None
    while marker != 0xDA:
        marker, length = struct.unpack_from(">xBH", jpeg, place)
        tables += jpeg[place + 5 : place + 2 + length] if marker == 0xDB else b""
        place += 2 + length
    scan, (height, width) = jpeg[place:-2], grey.shape
    for offset in range(0, len(scan), 8000):
        header = struct.pack(">IBBBB", offset, 1, 255, width // 8, height // 8)
        quantisers = b"" if offset else struct.pack(">HH", 0, len(tables)) + tables
        yield header + quantisers + scan[offset : offset + 8000]


def _unit_payloads(frame, codec):
    """RFC 6184 and RFC 7798."""
    for unit in (unit.rstrip(b"\0") for unit in frame.split(b"\0\0\1")[1:]):
        if len(unit) <= _MOST_BYTES:
            yield unit
            continue
        if codec == "h264":
            header, kind, body = bytes([unit[0] & 0xE0 | 28]), unit[0] & 31, unit[1:]
        else:
            header, kind, body = bytes([unit[0] & 0x81 | 98, unit[1]]), unit[0] >> 1 & 63, unit[2:]
        for start in range(0, len(body), _MOST_BYTES):
            ends = (start == 0) << 7 | (start + _MOST_BYTES >= len(body)) << 6
            yield header + bytes([ends | kind]) + body[start : start + _MOST_BYTES]


def _compute_digest(algorithm, text):
    return hashlib.new(algorithm.replace("-", ""), text.encode()).hexdigest()


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.server.sessions += 1
        with suppress(OSError):
            while request := self._request():
                if not self.server.mute and self._reply(request) and request.startswith("PLAY"):
                    self._play()
                    return

    def _request(self):
        return b"".join(itertools.takewhile(bytes.strip, self.rfile)).decode()

    def _reply(self, request):
        camera = self.server
        camera.paths.add(request.split()[1])
        let_in = not camera.login or self._is_authorized(request)
        challenges = [
            f'WWW-Authenticate: Digest realm="camera", nonce="{_NONCE}", algorithm="{algorithm}"'
            for algorithm in camera.digest_algorithms
        ]
        body = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=face\r\nt=0 0\r\n"
        body += f"m=video 0 RTP/AVP {_MEDIA[camera.codec]}\r\na=control:face\r\n"
        body *= let_in and request.startswith("DESCRIBE")
        lines = [
            "RTSP/1.0 200 OK" if let_in else "RTSP/1.0 401 Unauthorized",
            re.search(r"CSeq: \d+", request)[0],
            *(
                ["Session: 1"]
                if let_in
                else challenges or ['WWW-Authenticate: Basic realm="camera"']
            ),
            "Transport: RTP/AVP/TCP;unicast;interleaved=0-1",
            "Content-Type: application/sdp",
            f"Content-Length: {len(body)}",
        ]
        self.wfile.write("\r\n".join([*lines, "", body]).encode())
        return let_in

    def _is_authorized(self, request):
        """RFC 7617, or RFC 7616 without qop."""
        camera = self.server
        if not camera.digest_algorithms:
            return base64.b64encode(camera.login.encode()).decode() in request
        method, uri = request.split()[:2]
        for algorithm in camera.digest_algorithms:
            secret = _compute_digest(algorithm, camera.login.replace(":", ":camera:", 1))
            target = _compute_digest(algorithm, f"{method}:{uri}")
            if _compute_digest(algorithm, f"{secret}:{_NONCE}:{target}") in request:
                return True
        return False

    def _play(self):
        camera, session, fps = self.server, self.server.sessions, self.server.fps
        sequence, origin = itertools.count(camera.first_sequence), random.getrandbits(30)
        camera.queued_s = 0.0
        first = int((time.monotonic() - camera.behind_s) * fps) + 1
        for number in itertools.count(first):
            while time.monotonic() < number / fps + camera.behind_s + camera.queued_s:
                time.sleep(0.003)
            if session <= camera.hung_up:
                return
            elapsed_s = (number - first) / fps * camera.clock_rate + camera.timestamp_step_s
            stamp = (origin + round(elapsed_s * 90000)) % 2**32
            packets = []
            if camera.reports and (number - first) % fps == 3:
                ntp = round((number / fps + _NTP_TO_UNIX + 10**9) * 2**32)
                packets.append((1, struct.pack(">BBHIQIII", 0x80, 200, 6, 1, ntp, stamp, 0, 0)))
            payloads = camera.frames[number % len(camera.frames)]
            for index, payload in enumerate(payloads, 1):
                kind = (26 if camera.codec == "jpeg" else 96) | (index == len(payloads)) << 7
                header = struct.pack(">BBHII", 0x80, kind, next(sequence) % 2**16, stamp, 1)
                if not camera.should_drop(number - first, index - 1, len(payloads)):
                    packets.append((0, header + payload))
            camera.newest_s = number / fps
            self.wfile.write(
                b"".join(struct.pack(">cBH", b"$", to, len(data)) + data for to, data in packets)
            )


class Camera(socketserver.ThreadingTCPServer):
    """Frame n of the endless loop is exposed at n / fps on the monotonic clock."""

    daemon_threads = True
    mute, reports, login, fps, clock_rate = False, True, None, FPS, 1.0
    behind_s = 0.0
    """A delay inside the camera, which a new connection has too."""
    queued_s = 0.0
    """A delay of this connection alone."""
    newest_s = 0.0
    """When the last frame that was sent had been exposed."""
    sessions = hung_up = 0
    timestamp_step_s = 0.0
    first_sequence = 1000
    digest_algorithms = ()

    def should_drop(self, frame_index, packet_index, packet_count):
        """Tests replace this. `frame_index` counts from the start of the connection."""
        return False

    def show(self, images, **options):
        if self.codec == "jpeg":
            self.frames = [list(_jpeg_payloads(grey)) for grey in images]
        else:
            coded = encode_frames(images, self.codec, fps=self.fps, **options)
            self.frames = [list(_unit_payloads(frame, self.codec)) for frame in coded]

    def hang_up(self):
        self.hung_up = self.sessions

    @property
    def url(self):
        return f"rtsp://127.0.0.1:{self.server_address[1]}/face"


@contextmanager
def rtsp_camera(images, codec="h264", **habits):
    with Camera(("127.0.0.1", 0), _Session) as camera:
        vars(camera).update(habits, codec=codec, paths=set())
        camera.show(images)
        threading.Thread(target=camera.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield camera
        finally:
            camera.hang_up()
            camera.shutdown()
