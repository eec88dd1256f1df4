"""The few routes of the Hugging Face hub that its client needs to download a model, served on localhost."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

_INFO = re.compile(r"/api/models/([^/]+/[^/]+)(?:/(revision|tree|discussions)/?([^/]*))?")
_FILE = re.compile(r"/([^/]+/[^/]+)/(resolve)/([^/]+)/(.+)")


class Hub:
    """`requests` lists the paths asked for. `mood` may be "silent", "hanging" or "no downloads"."""

    def __init__(self):
        self.refs, self.commits, self.gated, self.requests = {}, {}, set(), []
        self.mood, self.closing = None, threading.Event()

    def push(self, name, folder, ref="main"):
        commit = hashlib.sha1(str(len(self.commits)).encode()).hexdigest()
        self.commits[commit] = {path.name: path.read_bytes() for path in folder.iterdir()}
        self.refs.setdefault(name, {}).update({ref: commit, commit: commit})
        return commit

    def answer(self, path, token):
        """Status, headers and body."""
        match = _INFO.fullmatch(path) or _FILE.fullmatch(path)
        if not match:
            return 404, {}, b""
        name, route, revision = match[1], match[2], unquote(match[3] or "main")
        if name not in self.refs:
            return 401, {"X-Error-Code": "RepoNotFound"}, b""
        if route == "discussions":
            offers = [_offer(int(ref.rpartition("/")[2])) for ref in self.refs[name] if ref.startswith("refs/pr/")]
            return 200, {}, json.dumps({"count": len(offers), "start": 0, "discussions": offers}).encode()
        if not (commit := self.refs[name].get(revision)):
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        files = self.commits[commit]
        if route == "tree":
            tree = [{"type": "file", "path": f, "size": len(data), "oid": _tag(data)} for f, data in files.items()]
            return 200, {}, json.dumps(tree).encode()
        if route != "resolve":
            facts = {"id": name, "sha": commit, "siblings": [{"rfilename": file} for file in files]}
            return 200, {}, json.dumps(facts).encode()
        if name in self.gated and not token:
            return 401, {"X-Error-Code": "GatedRepo"}, b""
        if self.mood == "no downloads":
            return 400, {}, b""
        return 200, {"X-Repo-Commit": commit, "ETag": f'"{_tag(files[match[4]])}"'}, files[match[4]]


def _tag(data):
    return hashlib.sha1(data).hexdigest()


def _offer(number):
    return {
        "title": "Adding `safetensors` variant of this model",
        "num": number,
        "author": {"name": "SFconvertbot"},
        "createdAt": "2024-01-01T00:00:00.000Z",
        "status": "open",
        "repo": {"name": "", "type": "model"},
        "isPullRequest": True,
    }


@contextmanager
def serving(hub):
    """Gives the address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            hub.requests.append(path := urlsplit(self.path).path)
            if hub.mood == "hanging":
                hub.closing.wait()
            if hub.mood in ("silent", "hanging"):
                return
            status, headers, body = hub.answer(path, self.headers["Authorization"])
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            hub.closing.set()
            server.shutdown()
