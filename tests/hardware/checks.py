"""What lessor must do on a real GPU. Each check starts and ends with that GPU free."""

import getpass
import json
import os
import statistics
import subprocess
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import nvidia
from rig import (
    PATIENCE_S,
    Figures,
    Json,
    Server,
    cuda_devices,
    device_files,
    environment,
    job,
    same,
    stat,
    until,
)

# Less than any context takes, and more than a GPU shows when nobody is on it.
EMPTY_MIB = 8
# Long enough for all that the server does only now and then.
IDLE_WINDOW_S = 30


@dataclass
class Checks:
    server: Server
    uuid: str
    example: Path | None
    attribute_names: Path | None
    figures: Figures

    def __post_init__(self) -> None:
        self.gauge = nvidia.Gauge(self.uuid)
        self.waiters = ThreadPoolExecutor()

    def device(self) -> Json:
        return self.server.get(f"/devices/{self.uuid}")

    def lease(self, **terms: object) -> Json:
        return self.server.call("POST", "/lease", {"devices": [self.uuid], **terms})

    def waiter(self) -> Future[tuple[Json, float]]:
        """A request that is in the queue by now, and will give its lease and when that came."""
        future = self.waiters.submit(lambda: (self.lease(wait_s=PATIENCE_S), time.monotonic()))
        until("the waiter to queue", lambda: self.server.get("/leases?state=queued")["leases"])
        return future

    def devices_are_what_cuda_tells_another_reader(self) -> None:
        for theirs in cuda_devices({}):
            ours = self.server.get(f"/devices/{theirs['uuid']}")
            for field in ("uuid", "name", "memory_mib"):
                same(ours[field], theirs[field], field)
            attributes = self.server.get(f"/devices/{theirs['uuid']}/attributes")["attributes"]
            numbered = theirs["attributes"]
            same(sorted(attributes.values()), sorted(numbered.values()), "the attributes' values")
            named = json.loads(self.attribute_names.read_text()) if self.attribute_names else {}
            for name, attribute in named.items():
                same(attributes.get(name), numbered.get(str(attribute["id"])), name)
            print(f"  {ours['name']}, {ours['memory_mib']} MiB, sm {ours['compute_capability']}")
            print(f"  {len(attributes)} attributes equal in value, {len(named)} also by name")

    def topology_is_what_nvidia_smi_shows(self) -> None:
        peers, table = self.server.get("/peers"), nvidia.topology()
        labels = [f"GPU{device['index']}" for device in peers["devices"]]
        same(labels, list(table), "the GPUs")
        for row, label in enumerate(labels):
            theirs, ours = table[label], self.server.get(f"/devices/{label[3:]}")
            same(peers["links"][row], [theirs[other] for other in labels], f"{label}'s links")
            same(peers["nic_links"][row], [theirs[nic] for nic in peers["nics"]], "links to NICs")
            if theirs.get("CPU Affinity", "")[:1].isdigit():
                same(ours["cpus"], theirs["CPU Affinity"], f"{label}'s CPUs")
            if theirs.get("NUMA Affinity", "").isdigit():
                same(ours["numa_node"], int(theirs["NUMA Affinity"]), f"{label}'s NUMA node")
            print(f"  {label}: {theirs}")

    def the_idle_server_holds_no_context(self) -> None:
        pids = self.server.lasting_pids()
        listed = nvidia.smi("--query-compute-apps=pid", "--format=csv,noheader", "-i", self.uuid)
        same(listed.split(), [], "the processes that nvidia-smi lists")
        same(device_files(pids[0]), set(), "the server's own device files")
        used = self.gauge.used_mib()
        assert used < EMPTY_MIB, f"{used} MiB of the GPU are in use"
        print(f"  nvidia-smi lists no process; {used:.1f} MiB of the GPU are in use")

        def cpu_s() -> float:
            # The kernel's clock of a whole process, as clock_getcpuclockid(3) numbers it.
            living = sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)
            ended_children = sum(map(int, stat(pids[0])[13:15])) / os.sysconf("SC_CLK_TCK")
            return living + ended_children

        before = cpu_s()
        time.sleep(IDLE_WINDOW_S)
        percent = (cpu_s() - before) / IDLE_WINDOW_S * 100
        same(self.server.lasting_pids(), pids, "the processes after standing idle")
        resident = sum(int(stat(pid)[21]) for pid in pids) * os.sysconf("SC_PAGESIZE") / nvidia.MIB
        self.figures.show(f"server and helper over {IDLE_WINDOW_S} s", percent, "% of a core", 1)
        self.figures.show("server and helper, resident", resident, "MiB", 64)

    def a_lease_gives_its_gpu_alone_and_survives_sigkill(self) -> None:
        lease = self.lease()
        same([seen["uuid"] for seen in cuda_devices(lease["env"])], [self.uuid], "the job sees")
        children = self.server.pids()[1:]
        self.expect_refusal(409, "busy")
        self.server.kill()
        until("the helper to die", lambda: all(stat(pid)[:1] in ([], ["Z"]) for pid in children))
        started = time.monotonic()
        self.server.start()
        until("the server", self.server.is_ready, 0.005)
        print(f"  ready again {time.monotonic() - started:.2f} s after the restart")
        self.expect_refusal(409, "busy")
        self.server.call("POST", f"/leases/{lease['id']}/renew", token=lease["lease_token"])
        self.server.release(lease)
        again = self.lease()
        assert again["fence"] > lease["fence"], "the fence did not rise"
        self.server.release(again)

    def expect_refusal(self, status: int, code: str) -> None:
        answer, problem = self.server.ask("POST", "/lease", {"devices": [self.uuid]})
        same((answer, problem.get("code")), (status, code), "a request was answered")

    def a_job_with_no_lease_occupies_the_gpu(self) -> None:
        with job({"CUDA_VISIBLE_DEVICES": self.uuid}, 1) as process:
            until("the GPU to be occupied", lambda: self.device()["state"] == "occupied")
            [seen] = until("the job to be listed", lambda: self.device()["usage"]["processes"])
            print(f"  {seen}")
            same((seen["pid"], seen["user"]), (process.pid, getpass.getuser()), "the occupant")
            self.expect_refusal(409, "busy")

    def a_gpu_is_clearing_until_its_memory_is_back(self) -> None:
        mib = min(20 * 1024, self.device()["memory_mib"] // 2)
        for lingers_s in (0, 0, 0, 3, 3, 8):
            lease = self.lease(holder="lingerer", wait_s=PATIENCE_S)
            with job(lease["env"], mib) as process:
                waiter = self.waiter()
                self.server.release(lease)
                time.sleep(lingers_s)
                device = self.device()
                same(device["state"], "clearing", "the state")
                same(device["last_lease"]["holder"], "lingerer", "the last holder")
                assert not waiter.done(), "the GPU was granted with the last job still on it"
                process.kill()
                asked, back = self.memory_back(waiter, mib)
            granted, when = waiter.result()
            what = f"{mib} MiB back {lingers_s} s after the release, to the grant"
            self.figures.show(what, (when - back) * 1000, "ms", 25)
            print(
                f"    (the driver took {(back - asked) * 1000:.0f} ms to answer that it was back)"
            )
            self.server.release(granted)

    def memory_back(self, waiter: Future[tuple[Json, float]], mib: int) -> tuple[float, float]:
        """When the first reading that showed the GPU empty began, and when it ended.

        The driver holds up every reader while it frees memory, so only the end tells when it did.
        """
        deadline = time.monotonic() + PATIENCE_S
        while (began := time.monotonic()) < deadline:
            granted, used = waiter.done(), self.gauge.used_mib()
            assert not (granted and used > mib), f"granted with {used} MiB still in use"
            if used < EMPTY_MIB:
                return began, time.monotonic()
            time.sleep(0.001)
        raise AssertionError("the killed job's memory never came back")

    def a_job_beyond_its_share_is_flagged_and_an_idle_lease_ends(self) -> None:
        lease = self.lease(share_mib=100, idle_timeout_s=8)

        def warning(code: str) -> str | None:
            warnings = self.server.get(f"/leases/{lease['id']}")["warnings"]
            return next((each["detail"] for each in warnings if each["code"] == code), None)

        with job(lease["env"] | {"LESSOR_LEASE_ID": lease["id"]}, 200):
            for code in ("over_share", "idle"):
                print(" ", until(f"the warning {code}", partial(warning, code)))
            [process] = self.device()["usage"]["processes"]
            same(process["lease_id"], lease["id"], "the job's lease")
            until("the lease to end", lambda: self.device()["state"] == "clearing")
        ended = self.server.get(f"/leases/{lease['id']}")
        same(ended["state"], "expired", "the lease")
        print(f"  {ended['end_reason']}")

    def a_clean_gpu_goes_straight_to_the_next_waiter(self) -> None:
        lease, took_ms = self.lease(wait_s=PATIENCE_S), []
        for _ in range(50):
            waiter = self.waiter()
            released = time.monotonic()
            self.server.release(lease)
            lease, granted = waiter.result()
            took_ms.append((granted - released) * 1000)
        self.server.release(lease)
        self.figures.show(
            "release to next grant, median of 50", statistics.median(took_ms), "ms", 10
        )
        print(f"  the slowest: {max(took_ms):.2f} ms")

    def the_peer_check_copies_real_data(self) -> None:
        started = time.monotonic()
        copies = self.server.call("POST", "/peers/check")["copies"]
        print(f"  it took {time.monotonic() - started:.2f} s")
        ways = set()
        for copy in copies:
            way = tuple(
                (copy[end] or {"uuid": "host"})["uuid"] for end in ("source", "destination")
            )
            same(copy["check"]["status"], "passed", f"the copy {copy}")
            speed = copy["check"]["gb_per_s"]
            print(f"  {way[0][:12]} to {way[1][:12]}: {speed} GB/s")
            # From one slow PCIe lane to beyond Grace's link; a copy that never ran would exceed it.
            assert "host" not in way or 0.1 < speed < 500, "that speed is not plausible"
            ways.add(way)
        assert {("host", self.uuid), (self.uuid, "host")} <= ways, f"only these ran: {ways}"
        until("the check's memory to come back", lambda: self.gauge.used_mib() < EMPTY_MIB)

    def the_example_runs(self) -> None:
        if self.example is None:
            print("  skipped: no --example was given")
            return
        lease = self.lease()
        env = environment(lease["env"] | {"LESSOR_URL": self.server.url})
        output = subprocess.check_output(
            [self.example], input=json.dumps(lease), env=env, text=True, timeout=PATIENCE_S
        )
        self.server.release(lease)
        print("".join(f"  {line}" for line in output.splitlines(keepends=True)), end="")
        assert self.uuid in output, "the example did not name its GPU"
        until("the example's memory to come back", lambda: self.gauge.used_mib() < EMPTY_MIB)

    def maintenance_closes_every_handle(self) -> None:
        def open_files() -> list[str]:
            return sorted({name for pid in self.server.pids() for name in device_files(pid)})

        before, started = open_files(), time.monotonic()
        assert before, "the helper had no device open to begin with"
        self.server.call("PUT", "/maintenance")
        print(f"  {' '.join(before)} closed in {(time.monotonic() - started) * 1000:.0f} ms")
        same(open_files(), [], "the open device files")
        self.expect_refusal(503, "unavailable")
        self.server.call("DELETE", "/maintenance")
        until("the server", self.server.is_ready)
        self.server.release(self.lease())

    def sigterm_ends_everything(self) -> None:
        children = self.server.pids()[1:]
        self.server.process.terminate()
        same(self.server.process.wait(PATIENCE_S), 0, "the exit status")
        same([pid for pid in children if stat(pid)[:1] not in ([], ["Z"])], [], "left running")


ALL = [
    Checks.devices_are_what_cuda_tells_another_reader,
    Checks.topology_is_what_nvidia_smi_shows,
    Checks.the_idle_server_holds_no_context,
    Checks.a_lease_gives_its_gpu_alone_and_survives_sigkill,
    Checks.a_job_with_no_lease_occupies_the_gpu,
    Checks.a_gpu_is_clearing_until_its_memory_is_back,
    Checks.a_job_beyond_its_share_is_flagged_and_an_idle_lease_ends,
    Checks.a_clean_gpu_goes_straight_to_the_next_waiter,
    Checks.the_peer_check_copies_real_data,
    Checks.the_example_runs,
    Checks.maintenance_closes_every_handle,
]
