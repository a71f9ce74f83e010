"""A slow link on loopback that can be cut, and that counts what crosses it."""

import math
import select
import socket
import ssl
import threading
import time
from contextlib import suppress

SEGMENT, HEADERS = 1400, 52
"""A TCP segment's load, and its IP and TCP headers with timestamps."""


class Relay:
    """Passes each connection on to a port. With a certificate, it is the TLS proxy before a server."""

    def __init__(self, to_port, certificate=None):
        self._to_port, self._tls, self._open = to_port, None, set()
        if certificate:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.load_cert_chain(certificate)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port, self.is_cut = self._listener.getsockname()[1], False
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.is_cut = True
        for end in list(self._open):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self.is_cut = False

    def close(self):
        self.cut()
        self._listener.close()

    def connected(self):
        pass

    def carry(self, size, *, is_upward):
        pass

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                threading.Thread(target=self._serve, args=[near], daemon=True).start()

    def _serve(self, near):
        with suppress(OSError), near:
            if self.is_cut:
                return
            self.connected()
            near = self._tls.wrap_socket(near, server_side=True) if self._tls else near
            with near, socket.create_connection(("127.0.0.1", self._to_port)) as far:
                self._open |= {near, far}
                try:
                    self._pump(near, far)
                finally:
                    self._open -= {near, far}

    def _pump(self, near, far):
        while True:
            is_buffered = self._tls and near.pending()
            for source in [near] if is_buffered else select.select([near, far], [], [])[0]:
                if not (data := source.recv(8 * SEGMENT)):
                    return
                self.carry(len(data), is_upward=source is near)
                (far if source is near else near).sendall(data)


class ThinLink(Relay):
    """All connections share its rate. Every segment is counted with its headers, and with an acknowledgement."""

    def __init__(self, to_port, bits_per_s=math.inf, latency_s=0):
        self.bits_per_s, self.latency_s, self.bytes, self.connections = bits_per_s, latency_s, 0, 0
        self._turns = {True: threading.Lock(), False: threading.Lock()}
        super().__init__(to_port)

    def connected(self):
        self.connections += 1
        # Three segments open it, and four close it.
        self.bytes += 7 * HEADERS
        time.sleep(2 * self.latency_s)

    def carry(self, size, *, is_upward):
        headers = math.ceil(size / SEGMENT) * HEADERS
        self.bytes += size + 2 * headers
        with self._turns[is_upward]:
            time.sleep(8 * (size + headers) / self.bits_per_s)
        # A full read is the middle of a message, whose segments follow each other without waiting.
        if size < 8 * SEGMENT:
            time.sleep(self.latency_s)
