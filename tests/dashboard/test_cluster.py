"""The cluster's panel, on a real etcd."""

import random
import subprocess

import pytest
from playwright.sync_api import expect
from rig import Server, eventually


@pytest.fixture
def fleet(tmp_path):
    net = f"http://127.{random.randint(1, 254)}.{random.randint(0, 254)}"
    url = f"{net}.9:2379"
    urls = [f"--listen-client-urls={url}", f"--advertise-client-urls={url}"]
    etcd = subprocess.Popen(["etcd", *urls, f"--listen-peer-urls={net}.9:2380"], cwd=tmp_path)
    servers = []
    try:
        for number in (1, 2, 3):
            folder, own = tmp_path / str(number), f"{net}.{number}:7460"
            folder.mkdir()
            args = [f"--name=gpu-{number}", f"--etcd={url}", f"--advertise={own}"]
            server = Server(folder, "--simulate=demo", "--label=rack=<r1>", *args, url=own)
            servers.append(server)
            eventually("it has joined", lambda log=server.log: "in the cluster" in log.read_text())
        yield servers
    finally:
        for server in servers:
            server.stop()
        etcd.kill()
        etcd.wait()


def test_machines_leases_and_waiters_are_shown(page, fleet):
    request = {"machines": 2, "count": 4, "wait_s": 60}
    fleet[0].call("POST", "/cluster/lease", {**request, "holder": "pretrain"})
    fleet[0].call("POST", "/cluster/lease", {"machines": 3, "count": 7, "queue": True})
    page.goto(fleet[0].url)
    panel = page.get_by_role("region", name="Cluster")
    expect(panel.get_by_role("img", name="pretrain")).to_have_count(8)
    expect(panel).to_contain_text("rack=<r1>")
    expect(panel).to_contain_text("gpu-1, gpu-2")
    expect(panel).to_contain_text("needed: 3")
    expect(panel.get_by_role("link", name="gpu-3")).to_have_attribute("href", f"{fleet[2].url}/")

    fleet[1].stop()
    expect(panel).to_contain_text("3 machines · 1 unreachable")
    expect(panel).to_contain_text("gpu-1, gpu-2 (unreachable)")


def test_a_machine_by_itself_has_no_such_panel(page, demo):
    page.goto(demo.url)
    expect(page.get_by_role("region", name="GPUs")).to_be_visible()
    expect(page.get_by_role("region", name="Cluster")).to_have_count(0)
