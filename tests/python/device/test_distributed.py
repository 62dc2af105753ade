"""Several processes, over gloo on loopback."""

from pathlib import Path

from scripts import output_of

RANKS = Path(__file__).with_name("ranks.py")
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}


def test_eight_processes_reach_the_weights_of_one():
    assert output_of(RANKS, "train", 8, **LOOPBACK).count("finished") == 8


def test_collectives_under_torchrun():
    torchrun = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    assert output_of(*torchrun.split(), RANKS, "collectives", **LOOPBACK).count("finished") == 2


def test_the_others_raise_when_a_rank_dies():
    assert output_of(RANKS, "lose_a_rank", 2, **LOOPBACK).count("finished") == 1
