"""Containers that are removed when their test ends, and calls to them."""

import json
import shutil
import subprocess
import tempfile
import time
import unittest
import urllib.error
import urllib.request
from pathlib import Path

ROOT = Path(__file__).parents[2]
IMAGE = "lessor-ci"
PATIENCE_S = 120


def attempt(*command, env=None):
    return subprocess.run(
        command, env=env, capture_output=True, text=True, timeout=PATIENCE_S, check=False
    )


def run(*command, env=None):
    done = attempt(*command, env=env)
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout.strip()


def eventually(what, look):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := look()):
        assert time.monotonic() < deadline, f"waited in vain until {what}"
        time.sleep(0.1)
    return found


class Container:
    def __init__(self, container_id):
        self.id = container_id

    def exec(self, *command, user=None):
        return run("docker", "exec", *(["--user", user] if user else []), self.id, *command)

    def succeeds(self, *command):
        return attempt("docker", "exec", self.id, *command).returncode == 0

    def inspect(self):
        return json.loads(run("docker", "inspect", self.id))[0]

    def health(self):
        return self.inspect()["State"]["Health"]["Status"]

    def call(self, method, path, body=None, token=None, **headers):
        """Through the published port. The status is None if nothing answers."""
        port = self.inspect()["NetworkSettings"]["Ports"]["7460/tcp"][0]["HostPort"]
        if token:
            headers["Authorization"] = f"Bearer {token}"
        data = None if body is None else json.dumps(body).encode()
        url = f"http://127.0.0.1:{port}{path}"
        request = urllib.request.Request(url, data, headers, method=method)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            reply = opener.open(request, timeout=PATIENCE_S)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        except OSError:
            return None, None
        with reply:
            return reply.status, json.load(reply)

    def ready(self):
        eventually("it is ready", lambda: self.call("GET", "/readyz")[0] == 200)
        return self


class Test(unittest.TestCase):
    def adopt(self, container_id):
        self.addCleanup(run, "docker", "rm", "--force", "--volumes", container_id)
        return Container(container_id)

    def start(self, *arguments):
        publish = ["--publish", "127.0.0.1::7460"]
        return self.adopt(run("docker", "run", "--detach", *publish, *arguments))

    def folder(self):
        folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, folder)
        folder.chmod(0o777)
        return folder

    def stand_in(self):
        """The arguments that mount a driver where the NVIDIA runtime would."""
        folder, sources = self.folder(), ROOT / "tests/stand_in"
        run("cc", "-shared", "-fPIC", "-pthread", "-o", folder / "driver", *sources.glob("*.c"))
        shutil.copy(sources / "two-gpus.script", folder / "script")
        libraries = f"/usr/lib/{run('cc', '-print-multiarch')}"
        return [
            f"--volume={folder}/driver:{libraries}/libcuda.so.1:ro",
            f"--volume={folder}/driver:{libraries}/libnvidia-ml.so.1:ro",
            f"--volume={folder}:/stand-in",
            "--env=STAND_IN_SCRIPT=/stand-in/script",
        ]
