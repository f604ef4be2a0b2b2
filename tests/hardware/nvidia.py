"""The driver as read without lessor: through ctypes, and through nvidia-smi.

Run as a program it is a CUDA job, since a process that has loaded CUDA can never let go of it:
`nvidia.py describe` prints the devices that it sees; `nvidia.py hold MIB` takes that much of the
first, prints a line, and keeps it until its standard input closes.
"""

import ctypes
import json
import re
import subprocess
import sys
import uuid
from ctypes import byref, c_int, c_size_t, c_uint, c_ulonglong, c_void_p
from typing import Any

MIB = 1 << 20


def check(code: int) -> None:
    if code != 0:
        raise RuntimeError(f"the driver answered with error {code}")


def cuda() -> ctypes.CDLL:
    library = ctypes.CDLL("libcuda.so.1")
    check(library.cuInit(0))
    return library


def describe() -> list[dict[str, Any]]:
    library, count = cuda(), c_int()
    check(library.cuDeviceGetCount(byref(count)))
    devices = []
    for ordinal in range(count.value):
        device, value, memory = c_int(), c_int(), c_size_t()
        name, raw_uuid = ctypes.create_string_buffer(256), ctypes.create_string_buffer(16)
        check(library.cuDeviceGet(byref(device), ordinal))
        check(library.cuDeviceGetName(name, len(name), device))
        check(library.cuDeviceGetUuid_v2(raw_uuid, device))
        check(library.cuDeviceTotalMem_v2(byref(memory), device))
        attributes = {
            number: value.value
            for number in range(1, 256)
            if library.cuDeviceGetAttribute(byref(value), number, device) == 0
        }
        devices.append(
            {
                "uuid": f"GPU-{uuid.UUID(bytes=raw_uuid.raw)}",
                "name": name.value.decode(),
                "memory_mib": round(memory.value / MIB),
                "attributes": attributes,
            }
        )
    return devices


def hold(mib: int) -> None:
    library, device, context, address = cuda(), c_int(), c_void_p(), c_ulonglong()
    check(library.cuDeviceGet(byref(device), 0))
    check(library.cuDevicePrimaryCtxRetain(byref(context), device))
    check(library.cuCtxSetCurrent(context))
    check(library.cuMemAlloc_v2(byref(address), c_size_t(mib * MIB)))
    print("holding", flush=True)
    sys.stdin.read()


class MemoryV2(ctypes.Structure):
    _fields_ = [("version", c_uint)] + [
        (name, c_ulonglong) for name in ("total", "reserved", "free", "used")
    ]


class Gauge:
    """One GPU's memory in use, quickly enough to time its return."""

    def __init__(self, gpu_uuid: str) -> None:
        self.library, self.handle = ctypes.CDLL("libnvidia-ml.so.1"), c_void_p()
        check(self.library.nvmlInit_v2())
        check(self.library.nvmlDeviceGetHandleByUUID(gpu_uuid.encode(), byref(self.handle)))

    def used_mib(self) -> float:
        memory = MemoryV2(version=ctypes.sizeof(MemoryV2) | 2 << 24)
        check(self.library.nvmlDeviceGetMemoryInfo_v2(self.handle, byref(memory)))
        return float(memory.used / MIB)


def smi(*arguments: str) -> str:
    return subprocess.check_output(["nvidia-smi", *arguments], text=True, timeout=120)


def unused_gpus(below_mib: int) -> list[str]:
    """The UUIDs of the whole GPUs that nobody is on."""
    table = smi("--query-gpu=uuid,mig.mode.current,memory.used", "--format=csv,noheader,nounits")
    rows = (line.split(", ") for line in table.splitlines())
    return [
        name
        for name, mig, mib in rows
        if mig != "Enabled" and mib.isdigit() and int(mib) < below_mib
    ]


def topology() -> dict[str, dict[str, str]]:
    """The GPU rows of `nvidia-smi topo -m` by column, with NICs under their own names."""
    text = re.sub(r"\x1b\[\d*m", "", smi("topo", "-m"))
    nics = dict(re.findall(r"^\s*(NIC\d+): (\S+)", text, re.MULTILINE))
    table = [[cell.strip() for cell in line.split("\t") if cell] for line in text.splitlines()]
    header = [nics.get(cell, cell) for cell in table[0]]
    rows = [row for row in table[1:] if row and re.fullmatch(r"GPU\d+", row[0])]
    return {row[0]: dict(zip(header, row[1:], strict=False)) for row in rows}


if __name__ == "__main__":
    if sys.argv[1] == "hold":
        hold(int(sys.argv[2]))
    else:
        json.dump(describe(), sys.stdout)
