import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from rig import PATIENCE_S, Driver, Server, build_stand_in

expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Any exception in the page, or breach of its security policy, fails the test."""
    page = browser.new_page(viewport={"width": 1400, "height": 1000})
    page.set_default_timeout(PATIENCE_S * 1000)
    errors, remarks = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: remarks.append(message.text))
    yield page
    page.close()
    assert errors == []
    # The browser remarks on every refusal by the server, and some tests provoke those.
    assert [text for text in remarks if not text.startswith("Failed to load resource")] == []


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(*args, env=None):
        servers.append(Server(tmp_path, *args, env=env))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def demo(serve):
    return serve("--simulate=demo", "--name=gpu-07")


@pytest.fixture
def simulate(serve, tmp_path):
    def start(snapshot):
        (tmp_path / "machine.json").write_text(json.dumps(snapshot))
        return serve(f"--simulate={tmp_path}/machine.json")

    return start


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    return build_stand_in(tmp_path_factory.mktemp("stand_in"))


@pytest.fixture
def on_driver(serve, libraries, tmp_path):
    def start(count):
        driver = Driver(libraries, tmp_path, count)
        return serve(env=driver.env).ready(), driver

    return start
