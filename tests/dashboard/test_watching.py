"""What the dashboard shows."""

import re

import pytest
from playwright.sync_api import expect
from rig import Driver

MARKUP = "<img src=x onerror=alert(1)><b>&amp;\"'</script>"


def card(page, index):
    return page.get_by_role("article", name=f"GPU {index}", exact=True)


def region(page, name):
    return page.get_by_role("region", name=name)


def pick(page, count):
    page.get_by_role("group", name="How many GPUs").get_by_text(str(count), exact=True).click()


def test_a_lease_is_followed_from_the_queue_to_the_timeline(page, demo):
    page.goto(demo.url)
    expect(page).to_have_title("gpu-07 · lessor")
    expect(page.get_by_text("Simulated machine")).to_be_visible()
    expect(region(page, "Queue")).to_contain_text("Nobody is waiting")

    first = demo.lease(devices=[0, 2], holder="training", ttl_s=9000)
    waiter = demo.lease(devices=[2], holder="sweep", queue=True)
    expect(card(page, 2)).to_contain_text(re.compile(r"leased.*training.*2h 2\dm left"))
    expect(region(page, "Queue")).to_contain_text(waiter["queue"]["reason"])
    expect(page.locator(".link.held")).to_have_count(1)

    demo.release(first)
    expect(card(page, 0)).to_contain_text("free")
    expect(card(page, 2)).to_contain_text("sweep")
    expect(page.locator(".stay")).to_have_text(["training", "training", "sweep"])
    page.reload()
    expect(page.locator(".stay")).to_have_text(["training", "training", "sweep"])
    expect(region(page, "GPU-hours")).to_contain_text("anonymous")


def test_it_is_plain_why_a_job_waits_beside_free_gpus(page, demo):
    demo.lease(devices=[0])
    demo.lease(devices=[0, 1], queue=True)
    page.goto(demo.url)
    expect(region(page, "Queue").locator(".badge")).to_have_text("GPUs 0, 1")
    expect(card(page, 1)).to_contain_text(re.compile("reserved.*Kept for a waiter"))
    expect(card(page, 2)).to_contain_text(re.compile("free.*Ready to lease"))
    expect(page.locator(".summary")).to_contain_text("6 of 8 GPUs · 1 reserved")


def test_markup_stays_text_and_no_other_host_is_asked(page, demo):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    demo.lease(devices=[0], holder=MARKUP)
    demo.lease(devices=[0], holder=MARKUP, queue=True)
    demo.call("PUT", "/devices/1/cordon", {"reason": MARKUP})
    demo.call("PUT", "/maintenance", {"reason": MARKUP})
    page.goto(demo.url)
    card(page, 0).get_by_role("button", name="Revoke").click()
    for place in ["article >> nth=0", "article >> nth=1", ".queue", ".timeline", ".notices"]:
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    expect(page.locator("main img, dialog img, b")).to_have_count(0)
    assert all(url.startswith(demo.url + "/") for url in asked)


def test_what_would_i_get_lights_up_the_servers_choice(page, demo):
    page.goto(demo.url)
    pick(page, 4)
    choice = demo.call("POST", "/placement", {"count": 4})
    indices = sorted(str(device["index"]) for device in choice["devices"])
    expect(page.locator(".seat.lit text")).to_have_text(indices)
    expect(page.locator(".hop")).to_have_count(4)
    expect(page.locator(".answer")).to_contain_text(choice["placement"]["reason"])
    assert demo.call("GET", "/leases")["leases"] == []

    demo.lease(count=4)
    expect(page.locator(".answer")).to_contain_text("needed: 4")
    expect(page.locator(".seat.lit")).to_have_count(0)


@pytest.mark.parametrize(
    ("count", "link", "hubs", "lines"),
    [
        (1, "SYS", [], 0),
        (4, "NV6", [], 6),
        (8, "SYS", [], 0),
        (8, "PHB", ["Host bridge"], 8),
        (16, "NV18", ["NVSwitch"], 16),
    ],
)
def test_the_picture_suits_the_wiring(page, simulate, count, link, hubs, lines):
    slots = range(count)
    devices = [{"numa_node": slot % 2} for slot in slots]
    links = [["X" if row == column else link for column in slots] for row in slots]
    page.goto(simulate({"devices": devices, "links": links}).url)
    by_node = sorted(slots, key=lambda slot: slot % 2)
    expect(page.locator(".seat text")).to_have_text([str(slot) for slot in by_node])
    expect(page.locator(".numa")).to_have_text(["NUMA 0", "NUMA 1"][:count])
    expect(page.locator(".hub")).to_have_text(hubs)
    expect(page.locator(".link")).to_have_count(lines)


def test_a_choice_is_lit_along_its_nvlink_and_not_through_the_switch_beside_it(page, simulate):
    slots = range(6)
    links = [[{0: "X", 1: "NV4"}.get(row ^ column, "PXB") for column in slots] for row in slots]
    page.goto(simulate({"devices": [{}] * 6, "links": links}).url)
    expect(page.locator(".hub")).to_have_text(["PCIe switch"])
    pick(page, 2)
    nvlinks = page.locator(".link", has_text="NV4").all()
    assert page.locator(".hop").get_attribute("d") in [it.get_attribute("d") for it in nvlinks]


def test_use_faults_and_strangers_are_on_the_cards(page, on_driver):
    server, driver = on_driver(4)
    server.lease(devices=[0])
    page.goto(server.url)
    working = ["compute 11 71680", "utilization_percent 97"]
    driver.show({0: working, 1: ["lost"], 2: ["compute 4242 20480"]})
    expect(card(page, 0)).to_contain_text(re.compile(r"97%.*70 / 140 GiB"))
    expect(card(page, 0).locator(".line").first).to_have_attribute("d", re.compile("L.*L"))
    expect(card(page, 1)).to_contain_text("faulty")
    expect(card(page, 1)).to_contain_text(server.call("GET", "/devices/1")["health"]["reason"])
    expect(card(page, 2)).to_contain_text("No lease: pid 4242 · 20 GiB")
    expect(page.locator(".summary")).to_contain_text("1 faulty, 1 occupied")
    expect(page.get_by_text("Simulated machine")).to_have_count(0)


def test_a_gpu_needs_attention_once_it_has_been_clearing_for_long(page, on_driver):
    server, driver = on_driver(1)
    lease = server.lease()
    driver.show({0: ["compute 11 1024"]})
    server.release(lease)
    page.goto(server.url)
    expect(card(page, 0)).to_contain_text("clearing")
    expect(page.locator(".stay")).to_have_count(1)
    expect(page.locator(".summary")).to_contain_text("Need attention0")

    ended = server.call("GET", "/leases?state=ended")
    ended["leases"][0]["ended_at"] = "2020-01-01T00:00:00Z"
    page.route(re.compile("state=ended"), lambda route: route.fulfill(json=ended))
    page.reload()
    expect(page.locator(".summary")).to_contain_text("Need attention1 clearing")


def test_a_missing_driver_is_explained_until_it_is_back(page, serve, libraries, tmp_path):
    driver = Driver(libraries, tmp_path, 2)
    driver.show({}, everywhere="on * fail 9")
    page.goto(serve(env=driver.env).url)
    expect(page.get_by_role("alert")).to_contain_text("driver")
    driver.show({})
    expect(page.locator(".seat")).to_have_count(2)
    expect(page.locator(".notices")).to_be_empty()


def test_a_lost_server_is_announced_and_found_again(page, demo):
    page.goto(demo.url)
    expect(page.get_by_role("status")).to_have_text("Live")
    demo.stop()
    expect(page.get_by_role("status")).to_have_text("Offline")
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(page.get_by_role("article")).to_have_count(8)
    demo.start()
    demo.lease(devices=[3], holder="back again")
    expect(card(page, 3)).to_contain_text("back again")
    expect(page.get_by_role("status")).to_have_text("Live")


def test_a_phone_needs_no_sideways_scrolling(page, simulate):
    server = simulate({"devices": [{}] * 16})
    server.lease(count=16, holder="W" * 256)
    server.lease(devices=list(range(16)), holder="W" * 256, queue=True)
    server.call("PUT", "/devices/0/cordon", {"reason": "W" * 256})
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(server.url)
    expect(page.locator(".seat")).to_have_count(16)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator(".queue ol").evaluate("list => list.scrollWidth <= list.clientWidth")


def test_light_and_dark_follow_the_system(page, demo):
    page.goto(demo.url)
    for scheme, background in [("light", "rgb(244, 245, 248)"), ("dark", "rgb(12, 15, 22)")]:
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", background)
