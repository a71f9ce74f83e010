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

from plumewatch.vision.imaging.pictures import encode_jpeg
from tests.support import footage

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

    def __init__(self, scheme=None):
        self.scheme, self.routes, self.requests, self.closed, self.scene = scheme, {}, [], threading.Event(), Fire()
        self._server = type("Server", (ThreadingHTTPServer,), {"request_queue_size": 1024})(
            ("127.0.0.1", 0), self.handler
        )
        self._server.device, self.url = self, f"http://127.0.0.1:{self._server.server_port}"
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
