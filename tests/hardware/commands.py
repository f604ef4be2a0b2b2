"""What `lessor run` and the other commands must do on a real GPU."""

import importlib.util
import json
import statistics
import subprocess
import sys
import textwrap
import time
from itertools import pairwise

from checks import Checks
from rig import JOB, PATIENCE_S, environment, same, until

# The others' memory would show in what it finds in use, and their contexts in nvidia-smi's list.
TRAINING = """
import json, os, subprocess, sys, time, torch
free, total = torch.cuda.mem_get_info()
weights = torch.ones(total // 16, device="cuda")
square = torch.ones(1024, 1024, device="cuda")
product = (square @ square)[0, 0].item()
time.sleep(2)
query = ["nvidia-smi", "-i", sys.argv[1], "--query-compute-apps=pid", "--format=csv,noheader"]
print(json.dumps({
    "visible": int(os.environ["CUDA_VISIBLE_DEVICES"]),
    "uuid": f"GPU-{torch.cuda.get_device_properties(0).uuid}",
    "product": product,
    "found_in_use": 1 - free / total,
    "processes": len(subprocess.check_output(query).splitlines()),
}))
"""
# Runs its arguments between two readings of the clock.
TIMED = ["sh", "-ec", 'date +%s.%N; "$@"; date +%s.%N', "timed"]


def start(checks: Checks, *words: str) -> "subprocess.Popen[str]":
    env, pipe = environment({"LESSOR_URL": checks.server.url}), subprocess.PIPE
    command = [str(checks.server.binary), *words]
    return subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, text=True)


def run(checks: Checks, *command: str) -> "subprocess.Popen[str]":
    return start(checks, "run", "--quiet", "--devices", checks.uuid, "--", *command)


def output(process: "subprocess.Popen[str]") -> str:
    printed = process.communicate(timeout=PATIENCE_S)[0]
    same(process.returncode, 0, f"the exit code after {printed!r}")
    return printed


def show(checks: Checks, *words: str) -> str:
    screen = output(start(checks, *words))
    print(textwrap.indent(f"$ lessor {' '.join(words)}\n{screen}", "    "))
    return screen


def three_pytorch_jobs_take_turns(checks: Checks) -> None:
    if not importlib.util.find_spec("torch"):
        print("  skipped: PyTorch is not installed")
        return
    jobs = [run(checks, *TIMED, sys.executable, "-c", TRAINING, checks.uuid) for _ in range(3)]
    until("two to wait", lambda: checks.server.get("/machine")["queue_length"] == 2)
    until("one to train", lambda: checks.device()["usage"]["memory_used_mib"] > 1024)
    show(checks, "status")

    turns = []
    for job in jobs:
        began, report, ended = output(job).splitlines()
        turns.append((float(began), float(ended)))
        seen = json.loads(report)
        print(f"  a job saw {seen}")
        same((seen["uuid"], seen["product"]), (checks.uuid, 1024), "the GPU and its answer")
        assert seen["processes"] <= 1 and seen["found_in_use"] < 0.2, "it was not alone"
    for (_, ended), (began, _) in pairwise(sorted(turns)):
        assert began > ended, "two jobs overlapped"
        checks.figures.show("from a job's end to the next start", (began - ended) * 1e3, "ms", 60)


def run_adds_little_to_a_command(checks: Checks) -> None:
    times_ms = []
    for _ in range(50):
        began = time.monotonic()
        with run(checks, "true") as process:
            same(process.wait(), 0, "the exit code")
        times_ms.append((time.monotonic() - began) * 1e3)
    print(f"  50 runs took from {min(times_ms):.1f} to {max(times_ms):.1f} ms")
    checks.figures.show("lessor run -- true, median", statistics.median(times_ms), "ms", 60)


def a_cuda_job_ends_with_its_lease_or_its_wrapper(checks: Checks) -> None:
    for ending, code in [("revoked", 123), ("released", -9)]:
        with run(checks, "sh", "-c", '"$@"; :', "sh", *JOB, "hold", "4096") as job:
            assert job.stdout is not None
            same(job.stdout.readline(), "holding\n", "the job said")
            lease = checks.device()["leases"][0]["id"]
            if ending == "revoked":
                output(start(checks, "revoke", lease))
            else:
                job.kill()
            same(job.wait(PATIENCE_S), code, "the exit code")
            until("the GPU to be free", lambda: checks.device()["available"])
            same(checks.server.get(f"/leases/{lease}")["state"], ending, "the lease")


def the_screens_show_the_real_machine(checks: Checks) -> None:
    assert checks.uuid in show(checks, "devices")
    assert checks.server.get("/machine")["driver_version"] in show(checks, "doctor")
    same(output(start(checks, "attributes", checks.uuid, "warp_size")), "32\n", "the warp size")
    assert f"GPU{checks.device()['index']}" in show(checks, "topology")
    assert "passed" in show(checks, "check")


ALL = [
    three_pytorch_jobs_take_turns,
    run_adds_little_to_a_command,
    a_cuda_job_ends_with_its_lease_or_its_wrapper,
    the_screens_show_the_real_machine,
]
