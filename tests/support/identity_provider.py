"""An OpenID Connect provider on loopback, with discovery, signed tokens, PKCE and UserInfo. It can misbehave."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwt
from joserfc.jwk import RSAKey


class IdentityProvider:
    def __init__(self):
        self.key, self._grants, provider = RSAKey.generate_key(2048, {"kid": "1"}), {}, self
        self.userinfo, self.discovery = {}, {}

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                paths = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
                paths["userinfo_endpoint"] = "userinfo"
                discovery = {name: f"{provider.issuer}/{path}" for name, path in paths.items()}
                discovery |= {"issuer": provider.issuer} | provider.discovery
                if self.path == "/userinfo":
                    assert self.headers["Authorization"] == "Bearer access"
                documents = {"/keys": {"keys": [provider.key.as_dict(private=False)]}, "/userinfo": provider.userinfo}
                self.answer(documents.get(self.path, discovery))

            def do_POST(self):
                form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
                challenge, token = provider._grants.pop(form["code"])
                assert create_s256_code_challenge(form["code_verifier"]) == challenge
                self.answer({"access_token": "access", "token_type": "Bearer", "id_token": token})

            def answer(self, document):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps(document).encode())

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.issuer = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def authorize(self, address, claims, key=None):
        """Where it sends a browser back to, once its user has signed in."""
        asked, now = dict(parse_qsl(urlsplit(address).query)), int(time.time())
        usual = {"iss": self.issuer, "aud": asked["client_id"], "nonce": asked["nonce"], "iat": now, "exp": now + 60}
        token = jwt.encode({"alg": "RS256", "kid": "1"}, usual | claims, key or self.key)
        self._grants[asked["state"]] = asked["code_challenge"], token
        return f"{asked['redirect_uri']}?{urlencode({'code': asked['state'], 'state': asked['state']})}"

    def close(self):
        self._server.shutdown()
        self._server.server_close()
