"""A real server on a real GPU, jobs to run beside it, and a place for what is measured."""

import contextlib
import glob
import http.client
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

JOB = [sys.executable, str(Path(__file__).with_name("nvidia.py"))]
PATIENCE_S = 120

Json = Any


def until(what: str, look: Callable[[], Json], pause_s: float = 0.02) -> Json:
    deadline = time.monotonic() + PATIENCE_S
    while not (seen := look()):
        assert time.monotonic() < deadline, f"waited {PATIENCE_S} s for {what}"
        time.sleep(pause_s)
    return seen


def same(ours: object, theirs: object, what: str) -> None:
    assert ours == theirs, f"{what}: {ours!r}, not {theirs!r}"


def environment(extra: dict[str, str]) -> dict[str, str]:
    prefixes = ("CUDA_VISIBLE_DEVICES", "LESSOR_")
    return {k: v for k, v in os.environ.items() if not k.startswith(prefixes)} | extra


def cuda_devices(env: dict[str, str]) -> Json:
    """What a CUDA job sees with these variables."""
    output = subprocess.check_output([*JOB, "describe"], env=environment(env), timeout=PATIENCE_S)
    return json.loads(output)


@contextlib.contextmanager
def job(env: dict[str, str], mib: int) -> Iterator["subprocess.Popen[bytes]"]:
    """A CUDA job that holds this much memory."""
    pipe = subprocess.PIPE
    command = [*JOB, "hold", str(mib)]
    with subprocess.Popen(command, env=environment(env), stdin=pipe, stdout=pipe) as process:
        assert process.stdout is not None
        same(process.stdout.readline(), b"holding\n", "the job said")
        yield process


class Server:
    def __init__(self, binary: Path, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = int(free.getsockname()[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self.binary, self.log = binary, folder / "log"
        self.command = [str(binary), "serve", "--listen", f"127.0.0.1:{self.port}"]
        self.command += ["--state-dir", str(folder / "state")]
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, env=environment({}), stdout=log, stderr=log
            )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def is_ready(self) -> bool:
        assert self.process.poll() is None, "the server has ended"
        with contextlib.suppress(ConnectionError):
            return self.ask("GET", "/readyz")[0] == 200
        return False

    def ask(self, method: str, path: str, body: Json = None, token: str = "") -> tuple[int, Json]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        with contextlib.closing(connection):
            text = None if body is None else json.dumps(body).encode()
            connection.request(method, path, text, {"Lease-Token": token} if token else {})
            reply = connection.getresponse()
            return reply.status, json.loads(reply.read() or "null")

    def call(self, method: str, path: str, body: Json = None, token: str = "") -> Json:
        status, reply = self.ask(method, path, body, token)
        assert status < 300, f"{method} {path} answered {status}: {reply}"
        return reply

    def get(self, path: str) -> Json:
        return self.call("GET", path)

    def release(self, lease: Json) -> None:
        self.call("DELETE", f"/leases/{lease['id']}", token=lease["lease_token"])

    def pids(self) -> list[int]:
        """The server and its children."""
        everyone = (int(path.name) for path in Path("/proc").glob("[0-9]*"))
        ours = str(self.process.pid)
        return [self.process.pid, *(pid for pid in everyone if stat(pid)[1:2] == [ours])]

    def lasting_pids(self) -> list[int]:
        """The same, without the children that come for one question."""
        return [self.process.pid, *filter(is_helper, self.pids())]


def is_helper(pid: int) -> bool:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_bytes().endswith(b"\0helper\0")
    return False


def stat(pid: int) -> list[str]:
    """The fields of /proc/PID/stat from the state on, or none if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []


def device_files(pid: int) -> set[str]:
    targets = set()
    for link in glob.glob(f"/proc/{pid}/fd/*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            targets.add(os.readlink(link))
    return {target for target in targets if "/dev/nvidia" in target}


class Figures:
    """Prints measurements beside their targets, and remembers which fell short."""

    def __init__(self) -> None:
        self.missed: list[str] = []

    def show(self, what: str, value: float, unit: str, under: float) -> None:
        verdict = "met" if value < under else "MISSED"
        print(f"  {what}: {value:.2f} {unit} (target under {under:g}: {verdict})")
        if value >= under:
            self.missed.append(what)
