"""Several processes, over gloo on loopback."""

from pathlib import Path

import pytest
from opwright_core import _native
from scripts import output_of

RANKS = Path(__file__).with_name("ranks.py")
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}


@pytest.mark.parametrize("count", [2, pytest.param(8, marks=pytest.mark.slow)])
def test_processes_reach_the_weights_of_one_and_share_the_disk_cache(tmp_path, count):
    # The bridge is taken from the usual cache, where compiling it again would take long.
    usual = _native.cache_dir()
    (tmp_path / "bridge").symlink_to(usual / "bridge")
    cache = {"OPWRIGHT_CACHE_DIR": tmp_path, "OPWRIGHT_CACHE_SIZE": "1GB"}
    output = output_of(RANKS, "train,share_the_cache", count, **LOOPBACK, **cache)
    assert output.count("finished") == count


def test_collectives_and_a_synchronized_norm_under_torchrun():
    torchrun = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    assert (
        output_of(*torchrun.split(), RANKS, "collectives,synchronize_a_norm", **LOOPBACK).count(
            "finished"
        )
        == 2
    )


def test_the_others_raise_when_a_rank_dies():
    assert output_of(RANKS, "lose_a_rank", 2, **LOOPBACK).count("finished") == 1
