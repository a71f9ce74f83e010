"""A real mail server and a real webhook receiver, on loopback."""

import email
import email.policy
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.processes import free_port


class MailServer:
    """It has no mailbox for those in `unknown`. `recipients` lists who got each message. A login needs `PASSWORD`."""

    PASSWORD = "right-horse"

    def __init__(self):
        self.messages, self.recipients, self.unknown, port = [], [], set(), free_port()
        self.address = f"mailto://127.0.0.1:{port}?from=plumewatch@example.org&to=duty@example.org&mode=insecure"
        login = {"authenticator": self._authenticate, "auth_require_tls": False}
        self._server = Controller(self, "127.0.0.1", port, server_hostname="localhost", **login)
        self._server.start()

    def _authenticate(self, server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == self.PASSWORD.encode(), handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address in self.unknown:
            return "550 5.1.1 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.recipients += envelope.rcpt_tos
        return "250 OK"

    def close(self):
        self._server.stop()


class Receiver:
    """Set `status` to make it fail, or to None to hang up. Clear `may_answer` to make it slow.

    `posts` holds the headers and body of each request.
    """

    def __init__(self):
        self.posts, self.gets, self.status, receiver = [], [], 204, self
        self.may_answer = threading.Event()
        self.may_answer.set()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                receiver.posts.append((dict(self.headers), self.rfile.read(int(self.headers["Content-Length"]))))
                receiver.may_answer.wait()
                if receiver.status:
                    self.send_response(receiver.status)
                    self.end_headers()

            def log_message(self, *details):
                pass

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
        self.may_answer.set()
        self._server.shutdown()
        self._server.server_close()
