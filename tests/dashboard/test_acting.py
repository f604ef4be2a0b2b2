"""What can be done from the dashboard, and by whom."""

import pytest
from playwright.sync_api import expect


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def confirm(page, name):
    button(page.get_by_role("dialog"), name).click()
    expect(page.get_by_role("dialog")).to_be_hidden()


def sign_in(page, token):
    button(page.get_by_role("banner"), "Sign in").click()
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def test_a_device_is_cordoned_by_keyboard_alone(page, demo):
    page.goto(demo.url)
    cordon = button(page, "Cordon GPU 1")
    expect(cordon).to_be_visible()
    for _ in range(10):
        if not cordon.evaluate("button => button === document.activeElement"):
            page.keyboard.press("Tab")
    # An update must not take the focus away.
    demo.lease(devices=[1], holder="newcomer")
    expect(page.get_by_role("article").nth(1)).to_contain_text("newcomer")
    page.keyboard.press("Enter")
    page.keyboard.type("loud fan\n")
    expect(button(page, "Uncordon GPU 1")).to_be_focused()
    assert demo.call("GET", "/devices/1")["cordon"]["reason"] == "loud fan"

    page.keyboard.press("Enter")
    confirm(page, "Uncordon")
    assert demo.call("GET", "/devices/1")["cordon"] is None


def test_a_lease_is_revoked_only_after_a_question(page, demo):
    path = "/leases/" + demo.lease(holder="runaway")["id"]
    page.goto(demo.url)
    for answer, state in [("Cancel", "active"), ("Revoke", "revoked")]:
        button(page, "Revoke the lease of runaway").click()
        confirm(page, answer)
        assert demo.call("GET", path)["state"] == state


def test_the_mode_is_set(page, demo):
    page.goto(demo.url)
    button(page, "Unsafe").click()
    confirm(page, "Switch")
    expect(button(page, "Unsafe")).to_have_attribute("aria-pressed", "true")
    assert demo.call("GET", "/machine")["mode"] == "unsafe"


def test_a_refusal_is_shown_in_the_question(page, simulate):
    page.goto(simulate({"devices": [{"may_time_out": True}]}).url)
    button(page, "Safe").click()
    button(page, "Switch").click()
    expect(page.get_by_role("dialog")).to_contain_text("safe mode has none")


def test_a_closed_server_asks_for_a_token(page, serve):
    server = serve("--simulate=demo", "--anonymous=none")
    token = server.token("ada", "reader")
    page.goto(server.url)
    expect(page.get_by_text("This server needs a token")).to_be_visible()
    sign_in(page, "mistyped")
    expect(page.get_by_role("dialog")).to_contain_text("The token is unknown")
    page.get_by_label("Token").fill(f" {token} ")
    confirm(page, "Sign in")
    expect(page.locator(".seat")).to_have_count(8)
    page.reload()
    expect(page.get_by_role("article")).to_have_count(8)

    button(page, "Sign out ada").click()
    expect(page.get_by_text("This server needs a token")).to_be_visible()
    assert token not in page.evaluate("JSON.stringify([sessionStorage, localStorage, location])")
    expect(page.get_by_role("article")).to_have_count(0)


@pytest.mark.parametrize(("role", "controls"), [("user", 0), ("admin", 8)])
def test_only_an_admin_gets_the_controls(page, demo, role, controls):
    token = demo.token("ada", role)
    page.goto(demo.url)
    expect(page.get_by_role("article")).to_have_count(8)
    expect(page.get_by_role("button", name="Cordon")).to_have_count(0)
    sign_in(page, token)
    expect(button(page, "Sign out ada")).to_be_visible()
    expect(page.get_by_role("button", name="Cordon")).to_have_count(controls)
