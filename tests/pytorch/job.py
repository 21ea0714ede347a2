"""One rank of a small gloo job, in which rank 2 has the fault that is named.

Usage: torchrun --nproc-per-node 4 job.py FAULT FOLDER
"""

import os
import signal
import sys
import threading
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch.profiler import profile, schedule
from torch.utils.data import DataLoader, Dataset

FAULT, FOLDER = sys.argv[1], Path(sys.argv[2])
RANK = int(os.environ["RANK"])
STEPS = 6


def planted(fault):
    return FAULT == fault and RANK == 2


class Samples(Dataset):
    def __len__(self):
        return STEPS

    def __getitem__(self, index):
        time.sleep(0.3 if planted("slow-loader") else 0.1)
        return torch.ones(1024)


def dump():
    (FOLDER / f"rank_{RANK}").write_bytes(torch._C._distributed_c10d._dump_fr_trace())


def dump_and_end():
    """gloo has no watchdog to do this."""
    dump()
    time.sleep(2)
    os._exit(0)


def train(after_step):
    for step, batch in enumerate(DataLoader(Samples())):
        if step == 3:
            if FAULT in ("stall", "mismatch"):
                threading.Timer(2, dump_and_end).start()
            if planted("stall"):
                time.sleep(60)
            if planted("mismatch"):
                dist.broadcast(batch, src=0)
            if planted("kill"):
                os.kill(os.getpid(), signal.SIGKILL)
        dist.all_reduce(batch)
        after_step()


dist.init_process_group("gloo")
dist.barrier()
if FAULT in ("healthy", "slow-loader"):
    with profile(schedule=schedule(wait=0, warmup=1, active=STEPS - 2, repeat=1)) as profiler:
        train(profiler.step)
    profiler.export_chrome_trace(str(FOLDER / f"trace_{RANK}.json.gz"))
    if FAULT == "healthy":
        dump()
else:
    train(lambda: None)
dist.barrier()
# A rank sometimes aborts while Python shuts down, which would be a second fault.
time.sleep(1)
os._exit(0)
