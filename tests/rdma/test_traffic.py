"""The product drives the real ib_write_bw over real SSH. `make test-rdma` runs this."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import guests

PROGRAM, FOLDER = sys.argv[1], Path(sys.argv[2]).resolve()
STORE = tempfile.TemporaryDirectory()
QUALIFY = ["qualify", "--hosts", "node[1-3]", "--window", "2s"]
TRAFFIC = ["--traffic", "--traffic-seconds", "7"]


def command(*words):
    site = ["--ssh-config", FOLDER / "ssh_config", "--inventory", FOLDER / "inventory.toml"]
    return [PROGRAM, *words, *site, "--store", STORE.name, "--format", "json"]


def run(*words):
    done = subprocess.run(command(*words), stdin=subprocess.DEVNULL, capture_output=True, text=True)
    record = json.loads(done.stdout)
    subprocess.run([PROGRAM, "verify", record["id"], "--store", STORE.name], check=True, stdout=subprocess.DEVNULL)
    print(f"exit {done.returncode}: {record['verdict']['statement']}", file=sys.stderr)
    for flow in record["rounds"][-1].get("traffic", {}).get("flows", []):
        print(*(flow[key] for key in ["round", "kind", "from", "to", "gbps", "resent"]), file=sys.stderr)
    return done.returncode, record


def testers(host):
    return guests.ssh(FOLDER, host, "pidof ib_write_bw").stdout.split()


class Traffic(unittest.TestCase):
    def assert_names(self, host, rule, side):
        status, record = run(*QUALIFY, *TRAFFIC)
        verdict, nodes = record["verdict"], record["rounds"][0]["nodes"]
        place = verdict["location"]
        self.assertEqual((status, place["device"], place["port"], verdict["rule"]), (1, host, "rxe0", rule))
        self.assertIn(f"{host} rxe0 {side} test traffic at", verdict["statement"])
        self.assertNotIn("and receives it", verdict["statement"])
        self.assertEqual([it["host"] for it in nodes if it["fitness"] != "fit"], [host], nodes)
        return record["id"]

    def test_a_healthy_set_passes_only_once_it_is_tried(self):
        self.assertEqual(run(*QUALIFY)[0], 3)
        status, record = run(*QUALIFY, *TRAFFIC)
        self.assertEqual((status, [it["fitness"] for it in record["rounds"][0]["nodes"]]), (0, ["fit"] * 3))

    def test_a_slow_receiver_is_named_and_its_fix_is_proven(self):
        self.addCleanup(guests.shape, "node3")
        guests.shape("node3", rate="2500kbit")
        record = self.assert_names("node3", "slow-link", "receives")
        guests.shape("node3")
        self.assertEqual(run("retest", record, "--change", "removed the shaper")[0], 3)
        self.assertEqual(run("retest", record, "--change", "removed the shaper", "--traffic")[0], 0)

    def test_a_lossy_sender_is_named(self):
        self.addCleanup(guests.ssh, FOLDER, "node1", "/usr/bin/tc qdisc del dev eth0 root")
        guests.ssh(FOLDER, "node1", "/usr/bin/tc qdisc add dev eth0 root netem loss 3%").check_returncode()
        self.assert_names("node1", "lossy-link", "sends")

    def test_an_mtu_black_hole_is_named(self):
        self.addCleanup(guests.shape, "node2")
        guests.shape("node2", mtu=1500)
        self.assert_names("node2", "black-hole", "receives")

    def test_no_process_outlives_ctrl_c_or_a_kill(self):
        for stop, transport in [(signal.SIGINT, "builtin"), (signal.SIGKILL, "builtin"), (signal.SIGKILL, "openssh")]:
            words = command(*QUALIFY, "--traffic", "--traffic-seconds", "300", "--transport", transport)
            quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
            with subprocess.Popen(words, **quiet) as product:
                self.wait_until(lambda: all(len(testers(host)) == 2 for host in guests.HOSTS), 90)
                os.kill(product.pid, stop)
            self.wait_until(lambda: not any(testers(host) for host in guests.HOSTS), 20)

    def wait_until(self, holds, seconds):
        deadline = time.monotonic() + seconds
        while not holds():
            self.assertLess(time.monotonic(), deadline)


if __name__ == "__main__":
    # Soft-RoCE claims 2.5 Gb/s.
    (FOLDER / "inventory.toml").write_text("[expect]\nspeed_gbps = 0.01\n")
    with guests.running(FOLDER):
        unittest.main(argv=[sys.argv[0], "-v", *sys.argv[3:]])
