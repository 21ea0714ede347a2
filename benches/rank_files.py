#!/usr/bin/env python3
"""Times `analyze` on Flight Recorder dumps and on profiler traces, beside Python merely loading them.

Usage: benches/rank_files.py [FABRIC-DOCTOR]
"""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

PRODUCT = sys.argv[1] if sys.argv[1:] else "target/release/fabric-doctor"
GUILTY = 5
# PyTorch shares each frame between the entries that hold it.
FRAMES = [{"name": f"layer{n}", "filename": f"/opt/job/model{n}.py", "line": n} for n in range(10)]


def dump(ranks: int, guilty: bool) -> bytes:
    entries = [
        {
            "record_id": n,
            "pg_id": 0,
            "process_group": ("0", "default_pg"),
            "collective_seq_id": n,
            "profiling_name": "nccl:all_reduce",
            "time_created_ns": 1_800_000_000_000_000_000 + n * 1_000_000,
            "input_sizes": [[1024 + n % 2]],
            "input_dtypes": ["Float"],
            "output_sizes": [[1024 + n % 2]],
            "output_dtypes": ["Float"],
            "state": "completed" if n < 2000 else "scheduled",
            "retired": n < 2000,
            "is_p2p": False,
            "frames": list(FRAMES),
        }
        for n in range(1, 2001 - guilty)
    ]
    groups = {"0": {"name": "0", "desc": "default_pg", "ranks": str(list(range(ranks)))}}
    return pickle.dumps({"version": "2.10", "pg_config": groups, "entries": entries}, 2)


def trace(guilty: bool) -> bytes:
    events: list[dict[str, object]] = []
    for step in range(100):
        spans = [
            ("user_annotation", f"ProfilerStep#{step}", 200_000),
            ("user_annotation", "enumerate(DataLoader)", 110_000 if guilty else 10_000),
            ("kernel", "ncclDevKernel_AllReduce", 30_000 if guilty else 130_000),
            *[("kernel", "gemm", 10), ("cpu_op", "aten::mm", 5)] * 4000,
        ]
        events += [
            {"ph": "X", "cat": cat, "name": name, "pid": 7, "tid": 7, "ts": step * 200_000, "dur": length,
             "args": {"External id": step, "Record function id": 0, "Ev Idx": step}}
            for cat, name, length in spans
        ]
    return json.dumps({"traceEvents": events}).encode()


def measure(title: str, ranks: int, make: Callable[[bool], bytes], load: Callable[[bytes], object]) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = [folder / f"rank_{rank}" for rank in range(ranks)]
        files[0].write_bytes(make(False))
        files[GUILTY].write_bytes(make(True))
        for file in files:
            if not file.exists():
                os.link(files[0], file)
        analyze = [PRODUCT, "analyze", name, "--format", "json", "--store", f"{name}/.store"]
        run = subprocess.run(["/usr/bin/time", "-f", "%e %M", *analyze], capture_output=True, text=True)
        seconds, kilobytes = run.stderr.split()[-2:]
        assert json.loads(run.stdout)["verdict"]["location"]["ranks"] == [GUILTY], run.stdout[:2000]
        start = time.monotonic()
        for file in files:
            load(file.read_bytes())
        size = sum(file.stat().st_size for file in files) / 1e9
        print(f"{ranks} {title}, {size:.2f} GB: {seconds} s, {int(kilobytes) // 1000} MB;", end=" ")
        print(f"Python {time.monotonic() - start:.1f} s", flush=True)


for size in (512, 4096):
    measure("dumps", size, lambda guilty: dump(size, guilty), pickle.loads)
measure("traces", 8, trace, json.loads)
