"""A model hub on loopback, which speaks as much of the protocol as a download needs."""

import hashlib
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from huggingface_hub import hf_hub_download

from apps.judging.local.packs import CHECKSUM_FILE, hub_home


class Hub:
    """`send(handler, content)` writes a file's body. With a `status`, every request gets that instead."""

    def __init__(self):
        self.files, self.requests = {}, []
        self.status = None
        self.send = lambda handler, content: handler.wfile.write(content)
        self.open = threading.Event()  # while it is cleared, requests wait
        self.open.set()
        hub = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                if "/resolve/" in self.path:
                    hub.requests.append((self.command, self.path))
                hub.open.wait()
                with suppress(OSError):  # a client that hangs up is no fault of the test's
                    if hub.status or self.path not in hub.files:
                        return self.send_error(hub.status or 404)
                    file = hub.files[self.path]
                    self.send_response(200)
                    self.send_header("X-Repo-Commit", self.path.split("/")[-2])
                    self.send_header("ETag", f'"{hashlib.sha256(self.path.encode()).hexdigest()}"')
                    self.send_header("Content-Length", str(file.stat().st_size))
                    self.end_headers()
                    if self.command == "GET":
                        hub.send(self, file.read_bytes())

            do_GET = do_HEAD = respond

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def offer(self, model):
        """The real files, from the ordinary cache."""
        for name in model.sha256:
            path = hf_hub_download(model.repository, name, revision=model.revision)
            self.files[f"/{model.repository}/resolve/{model.revision}/{name}"] = Path(path)

    def environment(self, home, *prepared):
        """For a machine that has only this hub, and only these models so far."""
        for model in prepared:
            folder = home / model.folder.relative_to(hub_home())
            folder.mkdir(parents=True)
            for file in [*model.folder.glob("model.*"), model.folder / CHECKSUM_FILE]:
                (folder / file.name).symlink_to(file)
        return {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(home),
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "no_proxy": "127.0.0.1",
        }

    def stop(self):
        self.open.set()
        self._server.shutdown()
        self._server.server_close()
