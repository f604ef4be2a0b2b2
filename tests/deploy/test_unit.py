"""The unit and its config, installed as the manual says, under a systemd in a container."""

import json

from support import IMAGE, ROOT, Test, eventually, run

UNIT = "/etc/systemd/system/lessor.service"
# What systemd needs to build a service's sandbox.
SANDBOXING = ["--cap-add=SYS_ADMIN", "--cgroupns=private", "--tmpfs=/run", "--tmpfs=/sys/fs/cgroup"]


class Unit(Test):
    def test_it_serves_from_its_sandbox_and_comes_back_after_a_crash(self):
        files = self.folder()
        built = self.adopt(run("docker", "create", IMAGE))
        run("docker", "cp", f"{built.id}:/usr/local/bin/lessor", files)
        (files / "stand-in.conf").write_text(
            "[Service]\nEnvironment=STAND_IN_SCRIPT=/stand-in/script\nReadWritePaths=/stand-in\n"
        )
        host = self.start(
            *SANDBOXING,
            *self.stand_in(),
            "--env=container=docker",
            f"--volume={files}/lessor:/usr/local/bin/lessor:ro",
            f"--volume={files}/stand-in.conf:{UNIT}.d/stand-in.conf:ro",
            f"--volume={ROOT}/systemd/lessor.service:{UNIT}:ro",
            f"--volume={ROOT}/systemd/lessor.toml:/etc/lessor/lessor.toml:ro",
            "lessor-ci-systemd",
            "/lib/systemd/systemd",
        )
        eventually(
            "systemd starts it", lambda: host.succeeds("systemctl", "enable", "--now", "lessor")
        )
        host.exec("systemd-analyze", "verify", "--recursive-errors=no", UNIT)
        host.exec("systemd-analyze", "security", "--threshold=25", "lessor")

        def status():
            return host.exec("systemctl", "show", "--property=MainPID,Result", "lessor").split()

        eventually("it serves", lambda: host.succeeds("lessor", "devices"))
        lease = json.loads(host.exec("lessor", "lease", "--json", "--wait", "1m", user="daemon"))
        self.assertEqual((lease["owner"], lease["simulated"]), ("daemon", False))
        token = host.exec("lessor", "token", "create", "ci", "--state-dir", "/var/lib/lessor")
        by_port = [
            "env",
            f"LESSOR_TOKEN={token}",
            "lessor",
            "lease",
            "--url",
            "127.0.0.1",
            "--json",
        ]
        self.assertEqual(json.loads(host.exec(*by_port))["owner"], "ci")

        before = status()
        host.exec("sh", "-c", f"kill -KILL {before[0].removeprefix('MainPID=')}")
        eventually("it is back", lambda: status() != before and host.succeeds("lessor", "devices"))
        host.exec("lessor", "renew", lease["id"], user="daemon")
        host.exec("systemctl", "stop", "lessor")
        self.assertEqual(status(), ["MainPID=0", "Result=success"])
