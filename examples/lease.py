"""A lease that renews itself, on the client that openapi-python-client generates.

with lease(Client("http://127.0.0.1:7460"), count=2, wait_s=600) as held:
    print(held.devices)
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx
from lessor_client import AuthenticatedClient, Client
from lessor_client.api.leases import create_lease, release_lease, renew_lease
from lessor_client.models import Lease, LeaseRequest, Problem


class LeaseError(Exception):
    """A refusal, or the end of a lease. `problem.code` says which."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.detail)
        self.problem = problem


@contextmanager
def lease(client: Client | AuthenticatedClient, ttl_s: int = 60, **terms: Any) -> Iterator[Lease]:
    """Holds devices for the block, in the main thread. Losing them raises LeaseError there."""
    held = create_lease.sync(client=client, body=LeaseRequest(ttl_s=ttl_s, **terms))
    if isinstance(held, Problem):
        raise LeaseError(held)
    assert held and held.lease_token, "that is no lessor server"
    token, owner, done = held.lease_token, threading.get_ident(), threading.Event()
    lost: list[Problem] = []

    def renew() -> None:
        while not lost and not done.wait(ttl_s / 3):
            # A server that is restarting keeps the lease, so only its refusal ends the work.
            with suppress(httpx.TransportError):
                reply = renew_lease.sync(held.id, client=client, lease_token=token)
                if isinstance(reply, Problem) and reply.status < 500 and not done.is_set():
                    lost.append(reply)
                    signal.pthread_kill(owner, signal.SIGINT)

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield held
    except KeyboardInterrupt:
        if lost:
            raise LeaseError(lost[0]) from None
        raise
    finally:
        done.set()
        with suppress(httpx.TransportError):
            release_lease.sync(held.id, client=client, lease_token=token)
