"""Takes docs/dashboard.png again: ten minutes of scripted jobs on the stand-in driver.

Run it by hand, with the Python environment of .ci/suites/dashboard.
"""

import math
import random
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from playwright.sync_api import sync_playwright
from rig import ROOT, Driver, Server, build_stand_in


class Job(NamedTuple):
    owner: str
    holder: str
    devices: list[int]
    seconds: range
    gib: int
    use: int
    hours: float = 1
    share: bool = False


END = 590
LATER = 2 * END
JOBS = [
    Job("research", "tokenize", [0, 1], range(3, 110), 30, 60),
    Job("ci", "build-811", [2], range(10, 120), 12, 70),
    Job("research", "pretrain-7b", [0, 1, 2, 3], range(135, LATER), 121, 97, hours=8),
    Job("vision", "eval-suite", [4, 5], range(5, 215), 64, 80),
    Job("ci", "build-812", [4], range(230, 330), 12, 70),
    Job("vision", "finetune-vit", [4], range(360, LATER), 88, 74, hours=2.5),
    Job("speech", "notebook", [5], range(240, LATER), 22, 25, hours=6, share=True),
    Job("speech", "tts-server", [5], range(380, LATER), 14, 20, hours=24, share=True),
    Job("ci", "build-810", [7], range(3, 95), 12, 70),
    Job("vision", "render", [6, 7], range(150, 400), 40, 90),
    Job("ci", "build-813", [7], range(425, 520), 12, 70),
]


def load(second: int, leases: dict[int, Any]) -> dict[int, list[str]]:
    """The driver's script for the jobs that run. Each pauses now and then, as for a checkpoint."""
    gpus = {}
    for index in range(8):
        jobs = [(pid, JOBS[pid]) for pid in leases if index in JOBS[pid].devices]
        jobs = [(pid, job) for pid, job in jobs if second + 2 in job.seconds]
        use, lines = 0.0, []
        for pid, job in jobs:
            age = second - job.seconds.start
            lines.append(f"compute {90_000 + pid} {int(1024 * job.gib * min(1, age / 25))}")
            wave = 1 + (100 - job.use) / 300 * math.sin(age / 5) + random.uniform(-0.03, 0.03)
            use += job.use * (0.25 if age % 110 < 8 else wave)
        use = min(use, 100)
        lines += [f"utilization_percent {use:.0f}", f"temperature_c {34 + use * 0.38:.0f}"]
        gpus[index] = [*lines, f"power_mw {76_000 + use * 5_900:.0f}"]
    return gpus


def play(server: Server, driver: Driver, tokens: dict[str, str]) -> None:
    leases: dict[int, Any] = {}
    began = time.monotonic()
    for second in range(END):
        for number, job in enumerate(JOBS):
            if second == job.seconds.start:
                leases[number] = server.lease(
                    tokens[job.owner],
                    holder=job.holder,
                    devices=job.devices,
                    max_duration_s=int(job.hours * 3600),
                    share_mib=(job.gib + 2) * 1024 if job.share else None,
                )
            if second == job.seconds.stop:
                server.release(leases.pop(number))
        driver.show(load(second, leases))
        time.sleep(max(0, began + second + 1 - time.monotonic()))
        if second == END - 45:
            server.lease(tokens["speech"], holder="lr-sweep", devices=[4, 5], queue=True)
        if second == END - 20:
            server.lease(tokens["vision"], holder="distill", devices=[0, 1], queue=True)


def shoot(server: Server, token: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900}, color_scheme="dark")
        page.add_init_script(f"sessionStorage.setItem('lessor-token', '{token}')")
        page.goto(server.url)
        page.get_by_role("group", name="How many GPUs").get_by_text("2").click()
        page.get_by_role("button", name="10m").click()
        page.wait_for_timeout(2000)
        page.screenshot(path=ROOT / "docs/dashboard.png", full_page=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        driver = Driver(build_stand_in(folder), folder, 8)
        server = Server(folder, "--name=gpu-07", env=driver.env)
        try:
            tokens = {owner: server.token(owner, "user") for owner in {job.owner for job in JOBS}}
            play(server.ready(), driver, tokens)
            shoot(server, server.token("ops", "admin"))
        finally:
            server.stop()


if __name__ == "__main__":
    main()
