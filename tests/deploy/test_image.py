"""The image, the compose files and the recipe for a job's container."""

import json
import os
import shutil
import uuid

from support import IMAGE, ROOT, Container, Test, attempt, eventually, run

SIMULATED = [IMAGE, "serve", "--simulate", "demo"]


class Image(Test):
    def test_a_lease_on_the_mounted_driver_outlives_a_restart(self):
        server = self.start(*self.stand_in(), IMAGE).ready()
        status, listed = server.call("GET", "/devices", Host="gpu-07.test:7460")
        self.assertEqual((status, listed["simulated"], len(listed["devices"])), (200, False, 2))

        status, problem = server.call("POST", "/lease")
        self.assertEqual(status, 401)
        command = problem["detail"][problem["detail"].index("docker exec") :]
        token = run(*command.replace("NAME", "ann").split())
        status, lease = server.call("POST", "/lease", {"count": 2}, token)
        self.assertEqual((status, lease["owner"]), (201, "ann"))

        run("docker", "stop", server.id)
        self.assertEqual(server.inspect()["State"]["ExitCode"], 0)
        run("docker", "start", server.id)
        status, renewed = server.ready().call("POST", f"/leases/{lease['id']}/renew", {}, token)
        self.assertEqual((status, renewed["devices"]), (200, lease["devices"]))
        self.assertEqual(server.exec("stat", "--format=%U", "/proc/1"), "lessor")

    def test_it_is_healthy_only_with_a_driver(self):
        often = ["--health-interval=1s", "--health-retries=1"]
        bare = self.start(*often, "--health-start-period=1s", IMAGE)
        closed = self.start(*often, *SIMULATED, "--anonymous", "none")
        eventually("one is healthy", lambda: closed.health() == "healthy")
        eventually("the other is not", lambda: bare.health() == "unhealthy")
        self.assertEqual(bare.call("GET", "/devices")[0], 503)

    def test_a_config_of_ones_own_can_shut_readers_out(self):
        config = f"--volume={ROOT}/systemd/lessor.toml:/etc/lessor/lessor.toml:ro"
        self.assertEqual(self.start(config, *SIMULATED).ready().call("GET", "/devices")[0], 401)

    def test_the_socket_tells_users_apart(self):
        server = self.start(*SIMULATED, "--admin-group", "staff").ready()
        lease = json.loads(server.exec("lessor", "lease", "--json", user="daemon"))
        self.assertEqual(lease["owner"], "daemon")
        with self.assertRaisesRegex(AssertionError, "lease's owner"):
            server.exec("lessor", "release", lease["id"], user="4242")
        with self.assertRaisesRegex(AssertionError, "uid:4242 has the role user"):
            server.exec("lessor", "cordon", "0", user="4242:4242")
        for admin in ["root", "lessor", "4242:staff"]:
            server.exec("lessor", "cordon", "0", user=admin)
        server.exec("lessor", "release", lease["id"], user="daemon")

    def test_the_server_can_read_a_token_that_root_made(self):
        server = self.start(*SIMULATED).ready()
        token = server.exec("lessor", "token", "create", "ann", user="root")
        self.assertEqual(server.call("POST", "/lease", {}, token)[0], 201)

    def test_a_jobs_container_asks_for_exactly_the_leased_gpus(self):
        server = self.start(*SIMULATED, "--anonymous", "admin").ready()
        _, lease = server.call("POST", "/lease", {"count": 2})
        # With no NVIDIA runtime here, the container can be made and looked at, but not started.
        shim = self.folder() / "docker"
        shim.write_text(f'#!/bin/sh\nshift\nexec {shutil.which("docker")} create "$@"\n')
        shim.chmod(0o755)
        path = f"{shim.parent}:{os.environ['PATH']}"
        recipe = [ROOT / "docker/run-on-lease", IMAGE]
        env = {**os.environ, **lease["env"], "PATH": path}
        self.assertIn("lessor run", attempt(*recipe, env=env).stderr)

        job = self.adopt(run(*recipe, env={**env, "LESSOR_LEASE_ID": lease["id"]})).inspect()
        uuids = [device["uuid"] for device in lease["devices"]]
        self.assertEqual(
            [gpus["DeviceIDs"] for gpus in job["HostConfig"]["DeviceRequests"]], [uuids]
        )
        self.assertIn(f"CUDA_VISIBLE_DEVICES={','.join(uuids)}", job["Config"]["Env"])


class Compose(Test):
    def project(self, name):
        tool = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
        command = [*tool, "-p", f"lessor-{uuid.uuid4().hex}", "-f", ROOT / "docker" / name]
        env = {**os.environ, "LESSOR_IMAGE": IMAGE, "LESSOR_PUBLISH": "127.0.0.1:"}
        env["ETCD_IMAGE"] = "lessor-ci-etcd"

        def compose(*arguments):
            return run(*command, *arguments, env=env)

        self.addCleanup(compose, "down", "--volumes")
        return compose

    def test_the_simulation_keeps_its_leases_and_tokens_in_a_new_container(self):
        compose = self.project("compose.simulated.yaml")
        compose("up", "--detach")
        server = Container(compose("ps", "-q")).ready()
        token = server.exec("lessor", "token", "create", "ann")
        _, lease = server.call("POST", "/lease", {}, token)
        compose("up", "--detach", "--force-recreate")
        server = Container(compose("ps", "-q")).ready()
        self.assertEqual(server.call("POST", f"/leases/{lease['id']}/renew", {}, token)[0], 200)

    def test_the_cluster_leases_all_three_machines(self):
        compose = self.project("compose.cluster.yaml")
        compose("up", "--detach")
        server = Container(compose("ps", "-q", "gpu-1")).ready()
        eventually("they are leased", lambda: server.succeeds("lessor", "lease", "--machines=3"))
        (lease,) = server.call("GET", "/cluster/leases")[1]["leases"]
        masters = [member["env"]["MASTER_ADDR"] for member in lease["members"]]
        self.assertEqual(masters, ["gpu-1"] * 3)

    def test_the_node_asks_for_every_gpu_and_the_hosts_processes(self):
        compose = self.project("compose.yaml")
        compose("up", "--no-start")
        host = Container(compose("ps", "--all", "-q")).inspect()["HostConfig"]
        (gpus,) = host["DeviceRequests"]
        self.assertEqual((gpus["Driver"], gpus["Count"], host["PidMode"]), ("nvidia", -1, "host"))
