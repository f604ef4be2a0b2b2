"""Keeps the server worth asking while Schemathesis runs."""

import os

import requests
import schemathesis

RENEWAL = "/leases/{id}/renew"


def call(method, path):
    headers = {"Authorization": f"Bearer {os.environ['LESSOR_TOKEN']}"}
    reply = requests.request(method, os.environ["LESSOR_URL"] + path, headers=headers)
    reply.raise_for_status()
    return reply.json()


@schemathesis.hook
def before_call(context, case, kwargs):
    # No made-up id is a lease's.
    if case.path == RENEWAL:
        case.path_parameters = {"id": call("POST", "/lease")["id"]}
    # A valid wait could take an hour.
    for fields in [case.query, case.body]:
        if isinstance(fields, dict) and "wait_s" in fields:
            wait = fields["wait_s"]
            if wait and str(wait[0] if isinstance(wait, list) else wait).isdigit():
                fields["wait_s"] = 0


@schemathesis.hook
def after_call(context, case, response):
    """Otherwise nearly every later answer would be `busy` or `unavailable`."""
    if case.path == RENEWAL:
        call("DELETE", case.formatted_path.removesuffix("/renew"))
    elif response.status_code in (201, 202):
        call("DELETE", response.headers["location"][0])
    elif response.status_code == 200 and case.method == "PUT" and case.path != "/mode":
        call("DELETE", case.formatted_path)
