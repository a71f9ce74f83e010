"""Cameras on loopback, speaking their real protocols."""

import base64
import hashlib
import itertools
import re
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from plumewatch.vision.imaging.pictures import encode_jpeg
from tests.support import footage
from tests.support.processes import Process, eventually, free_port, need

USER, PASSWORD = "viewer", "s3cret:/@%"


class Fire:
    """A minute of the fire passes with each picture, but it never ends, however long a test takes."""

    def __init__(self):
        self._minutes = itertools.count(-3)

    def __call__(self):
        return footage.burning().picture(min(minute := next(self._minutes), 6 + minute / 20))


def md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *arguments):
        pass

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def is_let_in(self, scheme):
        given = self.headers.get("Authorization", "")
        fields = dict(re.findall(r'(\w+)="?([^",]*)', given))
        digest = md5(
            md5(USER, "camera", PASSWORD),
            "n0nce",
            fields.get("nc", ""),
            fields.get("cnonce", ""),
            "auth",
            md5(self.command, self.path),
        )
        basic = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        if not scheme or (given == basic if scheme == "Basic" else fields.get("response") == digest):
            return True
        self.reply(401, WWW_Authenticate=f'{scheme} realm="camera", nonce="n0nce", qop="auth"')
        return False

    def do_GET(self):
        device, path = self.server.device, self.path.partition("?")[0]
        device.requests.append((self.path, time.time(), self.headers.get("Authorization")))
        with suppress(ConnectionError):
            if path in device.routes:
                device.routes[path](self)
            elif self.is_let_in(device.scheme):
                self.stream() if path == "/video" else self.reply(200, device.jpeg(), Content_Type="image/jpeg")

    do_HEAD = do_GET  # noqa: N815

    def stream(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        while not self.server.device.closed.wait(0.25):
            jpeg = self.server.device.jpeg()
            self.wfile.write(
                b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
            )
        self.close_connection = True


class WebCamera:
    """Any path is a snapshot and /video is MJPEG, unless `routes` says otherwise."""

    handler = Handler

    def __init__(self, scheme=None, tls=None):
        self.scheme, self.routes, self.requests, self.closed, self.scene = scheme, {}, [], threading.Event(), Fire()
        self._server = type("Server", (ThreadingHTTPServer,), {"request_queue_size": 1024})(
            ("127.0.0.1", 0), self.handler
        )
        self._server.device, self.url = self, f"http://127.0.0.1:{self._server.server_port}"
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
            self.url = self.url.replace("http", "https")
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def jpeg(self):
        return encode_jpeg(self.scene())

    def close(self):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()


def publish_h264(url, stopped):
    """To an RTSP server, at four pictures a second."""
    with av.open(url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as container:
        stream = container.add_stream(
            "libx264", 4, options={"preset": "ultrafast", "tune": "zerolatency", "g": "2", "crf": "18"}
        )
        stream.width, stream.height = footage.SIZE
        scenes = itertools.chain(
            (footage.burning().picture(-9 + tick / 100) for tick in range(24)),
            (fire() for fire in itertools.repeat(Fire())),
        )
        while not stopped.wait(0.25):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(next(scenes), format="bgr24")))


class RtspCamera:
    """MediaMTX, fed with H.264 that has B-frames. Each frame's grey level tells its key frame, and so its age."""

    KEYS_EVERY = 10

    def __init__(self, folder, certificate):
        port, secure_port, config = free_port(), free_port(), folder / "mediamtx.yml"
        config.write_text(
            f"rtspAddress: 127.0.0.1:{port}\nrtspsAddress: 127.0.0.1:{secure_port}\nrtspTransports: [tcp]\n"
            f"rtspEncryption: optional\nrtspServerKey: {certificate}\nrtspServerCert: {certificate}\n"
            "rtmp: no\nhls: no\nwebrtc: no\nsrt: no\npaths: {all_others: {}}\n"
        )
        self.url, self.secure_url = f"rtsp://127.0.0.1:{port}/tower", f"rtsps://localhost:{secure_port}/tower"
        self._server = Process([need("mediamtx"), config], folder / "mediamtx.log", cwd=folder)
        self._server.wait_for("RTSPS.* (opened|started)")
        self.keys_sent, self._closed = [], threading.Event()
        self._publisher = threading.Thread(target=self._publish)
        self._publisher.start()
        eventually(lambda: self.keys_sent)

    def _publish(self):
        options = {"x264-params": f"keyint={self.KEYS_EVERY}:scenecut=0:bframes=3:b-adapt=0:rc-lookahead=0:threads=1"}
        with av.open(self.url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as container:
            stream = container.add_stream("libx264", 25, options=options)
            stream.width, stream.height = 128, 96
            for number in itertools.takewhile(lambda _: not self._closed.wait(0.04), itertools.count()):
                pixels = np.full((96, 128, 3), self.level(number), np.uint8)
                for packet in stream.encode(av.VideoFrame.from_ndarray(pixels, format="bgr24")):
                    self.keys_sent += [(self.level(packet.pts), time.monotonic())] * packet.is_keyframe
                    container.mux(packet)

    def level(self, number):
        return 20 + number // self.KEYS_EVERY * 10 % 220

    def close(self):
        self._closed.set()
        self._publisher.join()
        self._server.kill()


class PyronearStation:
    """Makes the calls of pyro-engine in its order, and fails where that would exit or raise."""

    BASE = "/pyronear/api/v1"

    def __init__(self, client, pose_ids):
        self._client, self.pose_ids, self.masks, self._pictures = client, pose_ids, {}, itertools.count()
        assert client.get("/pyronear/status").status_code == self._get("login/validate").status_code == 200
        poses = self._get("poses/").json()
        assert set(pose_ids) <= {pose["id"] for pose in poses}, "The station exits."
        self.azimuths = {one["patrol_id"]: float(one["azimuth"]) for one in poses if one["patrol_id"] is not None}

    def look_round(self, *, is_hourly=False, is_noon=False):
        for pose in self.pose_ids:
            assert self._client.patch(f"{self.BASE}/cameras/heartbeat").status_code == 200
            if is_hourly:
                self._send("cameras/image")
            if is_noon:
                self._send(f"poses/{pose}/image")
            if is_hourly:
                self.masks[pose] = [one["mask"] for one in self._get(f"poses/{pose}/occlusion_masks").json()]

    def alert(self, pose, boxes):
        fields = {"file": self._picture(), "pose_id": pose, "bboxes": str(boxes)}
        return self._client.post(f"{self.BASE}/detections/", fields).json()["id"]

    def _get(self, path):
        return self._client.get(f"{self.BASE}/{path}")

    def _send(self, path):
        body = encode_multipart(BOUNDARY, {"file": self._picture()})
        assert self._client.patch(f"{self.BASE}/{path}", body, MULTIPART_CONTENT).status_code == 200

    def _picture(self):
        return SimpleUploadedFile("logo.png", footage.jpeg(next(self._pictures), fire=False))
