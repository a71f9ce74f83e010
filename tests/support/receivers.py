"""A real mail server and a real webhook receiver, on loopback."""

import email
import email.policy
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.processes import free_port


class MailServer:
    def __init__(self):
        self.messages, port = [], free_port()
        self.address = f"mailto://127.0.0.1:{port}?from=plumewatch@example.org&to=duty@example.org&mode=insecure"
        self._server = Controller(self, "127.0.0.1", port, server_hostname="localhost")
        self._server.start()

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def close(self):
        self._server.stop()


class Receiver:
    """Set `status` to make it fail. `posts` holds the headers and body of each request."""

    def __init__(self):
        self.posts, self.gets, self.status, receiver = [], [], 204, self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                receiver.posts.append((dict(self.headers), self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(receiver.status)
                self.end_headers()

            def do_GET(self):
                receiver.gets.append(self.path)
                self.send_response(receiver.status)
                self.end_headers()

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self._server.server_port}/hook/s3cret"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    @property
    def bodies(self):
        return [body for _, body in self.posts]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
