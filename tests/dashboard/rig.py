"""The real server, on a simulated machine or on the stand-in driver."""

import json
import os
import subprocess
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
LESSOR = os.environ.get("LESSOR_BINARY", str(ROOT / "target/debug/lessor"))
PATIENCE_S = 60
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))

T = TypeVar("T")


def eventually(what: str, look: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_S
    while not (found := look()):
        assert time.monotonic() < deadline, f"waited in vain until {what}"
        time.sleep(0.05)
    return found


def build_stand_in(folder: Path) -> Path:
    sources = sorted((ROOT / "tests/stand_in").glob("*.c"))
    library = folder / "libcuda.so.1"
    subprocess.run(["cc", "-shared", "-fPIC", "-pthread", "-o", library, *sources], check=True)
    (folder / "libnvidia-ml.so.1").symlink_to(library)
    return folder


class Driver:
    """H200s on NVSwitch, half on each NUMA node. tests/stand_in/README.md has the script's keys."""

    def __init__(self, libraries: Path, folder: Path, count: int) -> None:
        self.script = folder / "script"
        self.count = count
        self.env = {
            "LD_LIBRARY_PATH": str(libraries),
            "STAND_IN_SCRIPT": str(self.script),
            "LESSOR_SYSFS": str(folder / "sys"),
        }
        for index in range(count):
            device = folder / f"sys/bus/pci/devices/0000:{0x10 + index:02x}:00.0"
            device.mkdir(parents=True)
            (device / "numa_node").write_text(f"{self.node(index)}\n")
        self.show({})

    def node(self, index: int) -> int:
        return 2 * index // self.count

    def uuid(self, index: int) -> str:
        return f"GPU-{index + 1:08x}-5ca1-4ab1-8e55-{index:012x}"

    def show(self, gpus: dict[int, list[str]], everywhere: str = "") -> None:
        """Replaces what was shown before with these lines, by the GPU's index."""
        lines = [everywhere]
        for index in range(self.count):
            node = self.node(index)
            lines += [f"gpu {self.uuid(index)}", *gpus.get(index, [])]
            lines += [f"bus_id 0000:{0x10 + index:02x}:00.0", f"numa_node {node}"]
            lines += [f"cpus {48 * node}-{48 * node + 47}", *["nvlink switch"] * 18]
        draft = self.script.with_name("draft")
        draft.write_text("\n".join(lines) + "\n")
        draft.rename(self.script)


class Server:
    def __init__(
        self,
        folder: Path,
        *args: str,
        env: dict[str, str] | None = None,
        url: str = "http://127.0.0.1:0",
    ) -> None:
        self.state = folder / "state"
        self.log = folder / "log"
        self.args = args
        self.env = {"PATH": os.environ["PATH"], **(env or {})}
        self.url = url
        self.start()

    def start(self) -> None:
        """On the address that it had before."""
        listen = self.url.removeprefix("http://")
        command = [LESSOR, "serve", "--log-format=json", f"--state-dir={self.state}"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, f"--listen={listen}", *self.args], stderr=log, env=self.env
            )
        self.url = eventually("the server listens", self.logged_url)

    def logged_url(self) -> str | None:
        log = self.log.read_text()
        assert self.process.poll() is None, log
        lines = map(json.loads, log.split("\n")[:-1])
        return next((line["url"] for line in lines if line["message"] == "listening"), None)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def ready(self) -> "Server":
        eventually("the server is ready", lambda: "lessor_ready 1" in self.text("GET", "/metrics"))
        return self

    def token(self, name: str, role: str) -> str:
        command = [LESSOR, "token", "create", name, f"--role={role}", f"--state-dir={self.state}"]
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()

    def text(self, method: str, path: str, body: object = None, token: str | None = None) -> str:
        request = urllib.request.Request(
            self.url + path,
            data=None if body is None else json.dumps(body).encode(),
            headers={"Authorization": f"Bearer {token}"} if token else {},
            method=method,
        )
        with HTTP.open(request, timeout=PATIENCE_S) as reply:
            return str(reply.read().decode())

    def call(self, method: str, path: str, body: object = None, token: str | None = None) -> Any:
        return json.loads(self.text(method, path, body, token))

    def lease(self, token: str | None = None, **request: object) -> Any:
        return self.call("POST", "/lease", request, token)

    def release(self, lease: Any) -> None:
        headers = {"Lease-Token": lease["lease_token"]}
        path = f"{self.url}/leases/{lease['id']}"
        HTTP.open(urllib.request.Request(path, headers=headers, method="DELETE")).close()
