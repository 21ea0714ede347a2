#!/usr/bin/env python3
"""benches/kubernetes.py [NODES]: the memory of a sweep through kubectl, children included, beside one over SSH.

Run under the name kubectl, this is the stand-in. It grows to the 56 MB of the real one.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

KUBECTL_BYTES = 56_000_000
PAGE = os.sysconf("SC_PAGE_SIZE")
BIN = os.environ.get("BIN", "target/release")


def resident(process: int) -> int:
    """Bytes, with those of all its descendants. Shared pages count in each."""
    try:
        children = " ".join(it.read_text() for it in Path(f"/proc/{process}/task").glob("*/children"))
        own = int(Path(f"/proc/{process}/statm").read_text().split()[1]) * PAGE
    except OSError:
        return 0
    return own + sum(resident(int(child)) for child in children.split())


def kubectl(words: list[str]) -> int:
    ballast = b"x" * (KUBECTL_BYTES - resident(os.getpid()))
    if "exec" not in words:
        container = {"name": "tools", "securityContext": {"privileged": True}}
        print(json.dumps({"items": [
            {"metadata": {"name": str(number)},
             "spec": {"nodeName": f"gpu{number:03}", "hostNetwork": True, "containers": [container]}}
            for number in range(1, int(os.environ["NODES"]) + 1)]}))
        return 0
    high, low = divmod(int(words[words.index("-i") + 1]), 256)
    fleet = os.environ["FLEET"]
    node = {"HOME": fleet, "PATH": f"{fleet}/bin", "SSH_CONNECTION": f"- - 127.1.{high}.{low} -"}
    status = subprocess.run(["/bin/sh", "-c", words[-1]], env=node).returncode
    if status:
        print(f"command terminated with exit code {status}", file=sys.stderr)
    del ballast
    return status


def sweep(way: str, nodes: str, fleet: Path) -> None:
    for seen in (fleet / "seen").iterdir():
        seen.unlink()
    line = f"sweep --window 1s --via {way} --hosts gpu[001-{nodes:0>3}] --ssh-config {fleet}/ssh_config --no-record"
    began, peak = time.monotonic(), 0
    with open(fleet / "record", "w") as record:
        run = subprocess.Popen([f"{BIN}/fabric-doctor", *line.split(), "--format", "json"], stdout=record,
                               env=os.environ | {"PATH": f"{fleet}/stand-in:{os.environ['PATH']}", "NODES": nodes})
    while run.poll() is None:
        peak = max(peak, resident(run.pid))
        time.sleep(0.1)
    found = json.loads((fleet / "record").read_text())
    unread = len(found["rounds"][0]["fleet"].get("unread", []))
    print(f"{way:<11} {time.monotonic() - began:5.0f} s {peak / 1e6:6.0f} MB  {unread} unread, "
          + found["verdict"]["signature"])


def main() -> None:
    nodes = sys.argv[1] if len(sys.argv) > 1 else "512"
    if "FLEET" not in os.environ:
        rehearsal = f'{BIN}/fabric-doctor sweep --window 1s --hosts gpu001 --ssh-config "$SSH_CONFIG" --no-record'
        os.execv("scripts/on-loopback", ["on-loopback", f"{BIN}/sweep-rig", nodes, rehearsal, __file__, nodes])
    fleet = Path(os.environ["FLEET"])
    (fleet / "stand-in").mkdir()
    stand_in = fleet / "stand-in/kubectl"
    stand_in.write_text(f"#!{sys.executable} -S\n{Path(__file__).read_text()}")
    stand_in.chmod(0o755)
    for way in ["ssh", "kubernetes"]:
        sweep(way, nodes, fleet)


if __name__ == "__main__":
    sys.exit(kubectl(sys.argv[1:])) if Path(sys.argv[0]).name == "kubectl" else main()
