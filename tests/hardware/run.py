"""Tests a lessor binary on this machine's real GPUs, one of which must be unused.

It needs only Python 3.10 and the NVIDIA driver, and changes no setting of any GPU.
"""

import argparse
import sys
import tempfile
import traceback
from pathlib import Path

import checks
import commands
import nvidia
from checks import EMPTY_MIB, Checks
from rig import Figures, Server, until

# Each takes a `Checks`, and starts and ends with its GPU free. The last one stops the server.
ALL = [*checks.ALL, *commands.ALL, Checks.sigterm_ends_everything]
# The exit status of a skipped test, as in Automake.
SKIPPED = 77


def run(server: Server, uuid: str, options: argparse.Namespace) -> list[str]:
    """Gives the names of what failed."""
    until("the server", server.is_ready)
    machine = server.get("/machine")
    print(f"driver {machine['driver_version']}, CUDA {machine['cuda_version']}")
    print(f"warnings: {machine['warnings']}")
    # A desktop's GPU has a watchdog.
    server.call("PUT", "/mode", {"mode": "unsafe"})

    figures, failed = Figures(), []
    subject = Checks(server, uuid, options.example, options.attribute_names, figures)
    for check in ALL:
        if not any(word in check.__name__ for word in options.only):
            continue
        print(check.__name__.replace("_", " "), flush=True)
        until("the GPU to be free", lambda: subject.device()["available"])
        try:
            check(subject)
        except Exception:  # noqa: BLE001 - the other checks still have something to tell
            traceback.print_exc(file=sys.stdout)
            failed.append(check.__name__)
            server.call("DELETE", "/maintenance")
            for lease in reversed(server.get("/leases")["leases"]):
                server.call("DELETE", f"/leases/{lease['id']}?force=true")
    return failed + (figures.missed if options.targets else [])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the lessor binary")
    parser.add_argument("--example", type=Path, help="the built example of lessor::cuda")
    parser.add_argument("--attribute-names", type=Path, help='JSON: {"warp_size": {"id": 10}, …}')
    parser.add_argument("--targets", action="store_true", help="also fail on a missed target")
    parser.add_argument("--only", nargs="+", default=[""], help="words in the names of checks")
    options = parser.parse_args()
    unused = nvidia.unused_gpus(EMPTY_MIB)
    if not unused:
        print("skipped: the hardware test needs a whole GPU that nobody is using")
        return SKIPPED
    failed = ["the start"]
    with tempfile.TemporaryDirectory() as folder:
        server = Server(options.binary.resolve(), Path(folder))
        try:
            failed = run(server, unused[0], options)
        finally:
            server.kill()
            if failed:
                print(f"The end of the server's log:\n{server.log.read_text()[-3000:]}")
    print(f"FAILED: {', '.join(failed)}" if failed else "All passed.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
