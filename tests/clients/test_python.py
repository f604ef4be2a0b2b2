"""The generated Python client, against the server in LESSOR_URL."""

import os
import re
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

import httpx
from lease import LeaseError, lease
from lessor_client import AuthenticatedClient, Client, models
from lessor_client.api.devices import list_devices
from lessor_client.api.leases import create_lease, get_lease, release_lease, renew_lease
from lessor_client.models import Labels, LeaseRequest, Problem, RenewRequest

URL = os.environ["LESSOR_URL"]
client = AuthenticatedClient(URL, os.environ["LESSOR_TOKEN"])
# A shell starts its background jobs with this signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


def ask(**terms):
    return create_lease.sync(client=client, body=LeaseRequest(**terms))


class Generated(unittest.TestCase):
    def test_it_lists_leases_queues_renews_and_releases(self):
        device = list_devices.sync(client=client, available=True).devices[0]
        held = ask(devices=[device.index], labels=Labels.from_dict({"team": "vision"}))
        self.assertEqual((held.state, held.owner), ("active", "tester"))
        self.assertEqual(held.env["CUDA_VISIBLE_DEVICES"], device.uuid)
        self.assertEqual(held.labels["team"], "vision")

        waiter = ask(devices=[device.uuid], queue=True)
        self.assertEqual((waiter.state, waiter.queue.position, waiter.env), ("queued", 1, None))
        renewed = renew_lease.sync(held.id, client=client, body=RenewRequest(ttl_s=7200))
        self.assertGreater(renewed.expires_at, held.expires_at)

        self.assertEqual(release_lease.sync(held.id, client=client).state, "released")
        granted = get_lease.sync(waiter.id, client=client, wait_s=60, state="queued")
        self.assertEqual(granted.devices[0].uuid, device.uuid)
        release_lease.sync(waiter.id, client=Client(URL), lease_token=waiter.lease_token)
        self.assertEqual(renew_lease.sync(waiter.id, client=client).lease_state, "released")

    def test_errors_are_typed(self):
        problem = ask(model="abacus")
        self.assertIsInstance(problem, Problem)
        self.assertEqual(problem.code, "unsatisfiable")
        self.assertIsInstance(problem.rejected[0], models.Rejection)
        self.assertEqual(list_devices.sync(client=Client(URL)).code, "unauthenticated")

    def test_it_survives_a_later_release(self):
        def from_the_future(request):
            reply = httpx.HTTPTransport().handle_request(request)
            text = re.sub(
                r'"(state|code|status)":"\w+"', r'"\1":"new","more":1', reply.read().decode()
            )
            return httpx.Response(reply.status_code, text=text)

        transport = httpx.MockTransport(from_the_future)
        later = AuthenticatedClient(URL, client.token, httpx_args={"transport": transport})
        device = list_devices.sync(client=later).devices[0]
        self.assertEqual((device.state, device.health.status), ("new", "new"))
        held = create_lease.sync(client=later)
        self.assertEqual(release_lease.sync(held.id, client=later).state, "new")
        self.assertEqual(renew_lease.sync(held.id, client=later).code, "new")

    def test_no_name_is_made_up_by_the_generator(self):
        schemas = httpx.get(f"{URL}/openapi.json").json()["components"]["schemas"]
        self.assertEqual({name.rstrip("_") for name in models.__all__} - set(schemas), set())

    def test_the_manuals_examples_run(self):
        examples = re.findall(
            r"```python\n(.*?)```", Path("docs/clients.md").read_text(), re.DOTALL
        )
        self.assertEqual(len(examples), 2)
        for example in examples:
            ours = f"AuthenticatedClient({URL!r}, {client.token!r})"
            example = example.replace('Client("http://127.0.0.1:7460")', ours)
            program = f"from lessor_client import AuthenticatedClient\n{example}"
            self.assertTrue(subprocess.check_output([sys.executable, "-c", program]))


class WithLease(unittest.TestCase):
    def state(self, held):
        return get_lease.sync(held.id, client=client).state

    def test_it_outlives_its_ttl_and_is_released_on_an_error(self):
        with self.assertRaises(ZeroDivisionError), lease(client, ttl_s=6, count=2) as held:
            time.sleep(7)
            self.assertEqual(self.state(held), "active")
            raise ZeroDivisionError
        self.assertEqual(self.state(held), "released")

    def test_its_loss_stops_the_work(self):
        with self.assertRaises(LeaseError) as raised, lease(client, ttl_s=6) as held:
            release_lease.sync(held.id, client=client)
            time.sleep(60)
        self.assertEqual(raised.exception.problem.code, "lease_ended")

    def test_a_refusal_is_raised(self):
        with self.assertRaises(LeaseError) as raised, lease(client, count=99):
            self.fail("no machine has so many")
        self.assertEqual(raised.exception.problem.code, "unsatisfiable")
