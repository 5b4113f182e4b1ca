"""A service on loopback, for tests and benchmarks."""

import contextlib
import json
import subprocess
import sys
import threading
from pathlib import Path

import httpx
import psutil
from common import ROOT


class Service:
    def __init__(self, data, *options):
        line = [sys.executable, ROOT / "cli.py", "serve", "--port", "0", "--data", data, *map(str, options)]
        self.process = subprocess.Popen(line, stderr=subprocess.PIPE, text=True)
        self.url = self.process.stderr.readline().split()[-1]
        threading.Thread(target=sys.stderr.writelines, args=(self.process.stderr,), daemon=True).start()
        self.client = httpx.Client(base_url=self.url, timeout=120, trust_env=False)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def workers(self):
        """Each worker process, with the name of the folder that it is in."""
        found = {}
        for child in psutil.Process(self.process.pid).children():
            with contextlib.suppress(psutil.NoSuchProcess):
                found |= {child: Path(child.cwd()).name} if "spawn_main" in " ".join(child.cmdline()) else {}
        return found

    def solver_of(self, run):
        return next(worker for worker, folder in self.workers().items() if folder.startswith(run))

    def kill(self):
        """As `kill -9` of the server and its workers."""
        server = psutil.Process(self.process.pid) if self.process.poll() is None else None
        for process in [server, *server.children(recursive=True)] if server else []:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    def post(self, blueprint, files, /, command="assemble", headers=None, **options):
        parts = [("blueprint", ("blueprint.toml", blueprint))] * bool(blueprint)
        parts += [("files", file) for file in files.items()]
        fields = {"command": command, "options": json.dumps(options)}
        return self.client.post("/api/runs", files=parts, data=fields, headers=headers)

    def start(self, *request, **options):
        response = self.post(*request, **options)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def finished(self, run):
        while (found := self.client.get(f"/api/runs/{run}?wait=30").json())["state"] in ("queued", "running"):
            pass
        return found

    def result(self, *request, **options):
        found = self.finished(self.start(*request, **options))
        assert found["state"] == "done", found["error"]
        return found["result"]
