"""Runs jobs of `rank_jobs/` in each process: `ranks.py MODULE.JOB,.. COUNT`, or under torchrun."""

import importlib
import os
import socket
import sys

import opwright
import torch
import torch.distributed as dist


def run(rank, jobs, count):
    dist.init_process_group("gloo", rank=rank, world_size=count)
    for job in jobs.split(","):
        module, name = job.split(".")
        torch.manual_seed(0)
        opwright.reset_report()
        function = getattr(importlib.import_module(f"rank_jobs.{module}"), name)
        function(rank, count, torch.device("opwright", rank))
    print("finished", flush=True)
    dist.destroy_process_group()


if __name__ == "__main__" and "LOCAL_RANK" in os.environ:
    run(int(os.environ["LOCAL_RANK"]), sys.argv[1], int(os.environ["WORLD_SIZE"]))
elif __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0)) as free:
        os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(free.getsockname()[1]))
    torch.multiprocessing.spawn(run, (sys.argv[1], int(sys.argv[2])), int(sys.argv[2]))
