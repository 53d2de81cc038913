import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Model:
    """An Ollama whose every reply comes from `write`, given the request's turns."""

    def __init__(self):
        self.requests = []
        self.write = lambda turns: f"Mind point {len(self.requests)}."
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send({"models": [{"name": "mock:70b", "digest": "0"}]})

            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if self.path != "/api/chat":
                    return self.do_GET()
                turns = [turn["content"] for turn in request["messages"]]
                model.requests.append(turns)
                counts = {"prompt_eval_count": len(str(turns)) // 4, "eval_count": 5}
                message = {"content": model.write(turns)}
                self.send({"message": message, "done": True, "done_reason": "stop", **counts})

            def send(self, value):
                body = json.dumps(value).encode()
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        endpoint = f"http://127.0.0.1:{self.server.server_port}"
        self.options = {"backend": "ollama", "model": "mock:70b", "endpoint": endpoint}


@pytest.fixture
def model():
    model = Model()
    threading.Thread(target=model.server.serve_forever, args=(0.01,), daemon=True).start()
    yield model
    model.server.shutdown()
    model.server.server_close()


@pytest.fixture
def rows():
    return [{"question": f"What is {n} + 7?", "n": n, "answer": n + 7} for n in range(150)]
