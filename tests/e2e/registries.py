"""Debian's registry in the lab, a token service for it, and a front that spoils its answers."""

import base64
import json
import subprocess
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from lab import SECRET, needs
from signed import expect

HOST = "127.0.0.1:5000"
FRONT = "127.0.0.1:5001"
LOGIN = base64.b64encode(f"me:{SECRET}".encode()).decode()
# The same user and password, in bcrypt.
HTPASSWD = "me:$2b$04$abcdefghijklmnopqrstuuFdYpStw0G6f.avFNjxDcuXaglIpm1Q6\n"
NEW_KEY = "openssl req -config /dev/null -x509 -days 2 -nodes -newkey rsa:2048"


@dataclass
class Answer:
    status: int
    headers: dict[str, str]
    body: bytes = b""


def start(host: str = HOST, *, launcher: str = "", tls: dict | None = None, auth: dict | None = None) -> None:
    """Every registry of one test has the same storage."""
    needs("docker-registry")
    config = {"version": "0.1", "storage": {"filesystem": {"rootdirectory": "/tmp/registry"}}, "http": {"addr": host}}
    config["http"] |= {"tls": tls} if tls else {}
    config |= {"auth": auth} if auth else {}
    file = Path(f"/tmp/registry-{host}.yml")
    file.write_text(json.dumps(config))
    expect(
        f"""{launcher} docker-registry serve {file} >{file}.log 2>&1 &
        for _ in $(seq 600); do curl -so /dev/null http://{host}/ && exit; sleep 0.05; done; cat {file}.log; false"""
    )


def start_with_passwords() -> None:
    Path("/tmp/htpasswd").write_text(HTPASSWD)
    start(auth={"htpasswd": {"realm": "lab", "path": "/tmp/htpasswd"}})


def start_with_private_ca() -> str:
    """In the made-up internet, under the CA /tmp/ca.pem. Returns its host."""
    expect(
        f"""cd /tmp && {NEW_KEY} -subj /CN=ca -keyout ca.key -out ca.pem -addext basicConstraints=critical,CA:TRUE &&
        {NEW_KEY} -subj /CN=registry -keyout tls.key -out tls.pem -CA ca.pem -CAkey ca.key \
            -addext subjectAltName=DNS:api.example.test"""
    )
    start("203.0.113.10:5000", launcher="in-world", tls={"certificate": "/tmp/tls.pem", "key": "/tmp/tls.key"})
    return "api.example.test:5000"


def start_with_tokens() -> None:
    """Anyone may pull from `public/`. All else needs the password, or the same text as an identity token."""
    expect(f"{NEW_KEY} -subj /CN=tokens -keyout /tmp/tokens.key -out /tmp/tokens.pem")
    serve(5002, grant)
    token = {"realm": "http://127.0.0.1:5002/token", "service": "lab", "issuer": "lab"}
    start(auth={"token": token | {"rootcertbundle": "/tmp/tokens.pem"}})


def grant(request: BaseHTTPRequestHandler) -> Answer:
    form = request.rfile.read(int(request.headers.get("Content-Length", 0))).decode()
    fields = urllib.parse.parse_qs(form or urllib.parse.urlsplit(request.path).query)
    is_known = request.headers["Authorization"] == f"Basic {LOGIN}" or fields.get("refresh_token") == [SECRET]
    _, name, actions = fields["scope"][0].split(":")
    if not is_known and not name.startswith("public/"):
        return Answer(401, {})
    access = [{"type": "repository", "name": name, "actions": actions.split(",") if is_known else ["pull"]}]
    claims = {"iss": "lab", "aud": fields["service"][0], "exp": int(time.time()) + 300, "access": access}
    return Answer(200, {}, json.dumps({"access_token" if form else "token": web_token(claims)}).encode())


def web_token(claims: dict) -> str:
    def encode(content: bytes) -> bytes:
        return base64.urlsafe_b64encode(content).rstrip(b"=")

    certificate = "".join(Path("/tmp/tokens.pem").read_text().splitlines()[1:-1])
    header = {"typ": "JWT", "alg": "RS256", "x5c": [certificate]}
    message = b".".join(encode(json.dumps(part).encode()) for part in (header, claims))
    signature = subprocess.check_output(["openssl", "dgst", "-sha256", "-sign", "/tmp/tokens.key"], input=message)
    return (message + b"." + encode(signature)).decode()


def serve(port: int, answer: Callable[[BaseHTTPRequestHandler], Answer]) -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            given = answer(self)
            self.send_response(given.status)
            for name, value in ({"Content-Length": str(len(given.body))} | given.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(given.body)

        do_POST = do_GET

    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever, daemon=True).start()


def relay(request: BaseHTTPRequestHandler) -> Answer:
    """What the registry at HOST answers to this GET."""
    passed = {name: request.headers[name] for name in ("Accept", "Authorization") if name in request.headers}
    try:
        response = urllib.request.urlopen(urllib.request.Request(f"http://{HOST}{request.path}", headers=passed))
    except urllib.error.HTTPError as refusal:
        response = refusal
    kept = [name for name in ("Docker-Content-Digest", "WWW-Authenticate") if name in response.headers]
    return Answer(response.status, {name: response.headers[name] for name in kept}, response.read())


class Front:
    """Stands at FRONT before the registry, and passes each good answer whose path holds `part` through `spoil`."""

    def __init__(self) -> None:
        self.part: str | None = None
        self.spoil: Callable[[Answer], Answer] = lambda answer: answer
        serve(5001, self.answer)

    def answer(self, request: BaseHTTPRequestHandler) -> Answer:
        real = relay(request)
        return self.spoil(real) if self.part and self.part in request.path and real.status == 200 else real
