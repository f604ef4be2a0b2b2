"""The metrics and the documented alerts, as Prometheus's own tool sees them."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from rig import ROOT

MANUAL = (ROOT / "docs/monitoring.md").read_text()


@pytest.fixture
def scrape(on_driver):
    server, _ = on_driver(2)
    server.release(server.lease())
    return server.text("GET", "/metrics")


def test_the_metrics_pass_promtool(scrape):
    subprocess.run(["promtool", "check", "metrics"], input=scrape, text=True, check=True)


def test_the_manual_names_exactly_the_metrics_that_are_served(scrape):
    served = set(re.findall(r"^# TYPE (\w+)", scrape, re.MULTILINE))
    named = {name.removesuffix("_bucket") for name in re.findall(r"\blessor_\w+", MANUAL)}
    assert named == served


def test_the_alerts_fire_when_they_should(tmp_path):
    (tmp_path / "rules.yml").write_text(MANUAL.split("```yaml\n")[1].split("```")[0])
    shutil.copy(Path(__file__).with_name("alerts.yml"), tmp_path)
    subprocess.run(["promtool", "check", "rules", "rules.yml"], cwd=tmp_path, check=True)
    subprocess.run(["promtool", "test", "rules", "alerts.yml"], cwd=tmp_path, check=True)
