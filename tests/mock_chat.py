"""A server of chat completions on localhost, whose replies a test chooses."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Asked:
    """One request, as the server saw it."""

    path: str
    headers: dict
    body: dict

    @property
    def sentence(self):
        return self.body["messages"][-1]["content"].partition("\n")[2]


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(content, finish_reason="stop", **fields):
    message = {"role": "assistant", "content": content, **fields}
    return Response({"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]})


def listing(*mentions):
    """The JSON of a reply, from pairs of a text and a type."""
    return json.dumps({"entities": [{"text": text, "type": name} for text, name in mentions]})


def from_annotations(documents):
    """Reply with the annotations of the types that are asked about."""
    by_text = {document.text: document for document in documents}

    def reply(asked):
        instructions = asked.body["messages"][0]["content"]
        entities = [entity for entity in by_text[asked.sentence].entities if f"- {entity.type}:" in instructions]
        return completion(listing(*((entity.text, entity.type) for entity in entities)))

    return reply


class Chat:
    """`reply` makes a `Response` for each request, and may wait for `closing` in order to hang."""

    def __init__(self, reply):
        self.reply = reply
        self.url = ""
        self.requests = []
        self.closing = threading.Event()

    @property
    def sentences(self):
        return [asked.sentence for asked in self.requests]

    def hang(self, asked=None):
        self.closing.wait()
        return Response("", status=500)


@contextmanager
def serving(reply):
    chat = Chat(reply)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            asked = Asked(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
            chat.requests.append(asked)
            response = chat.reply(asked)
            is_text = isinstance(response.body, str)
            content = (response.body if is_text else json.dumps(response.body)).encode()
            headers = {"Content-Type": "text/html" if is_text else "application/json", **response.headers}
            with suppress(ConnectionError):
                self.send_response(response.status)
                for name, value in {"Content-Length": len(content), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        chat.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield chat
        finally:
            chat.closing.set()
            server.shutdown()
