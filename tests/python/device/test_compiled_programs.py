"""A few random compiled programs. `python -m tools.compiled_programs` runs any number."""

import pytest
from opwright._compiler import traced

from tools.compiled_programs.judge import Outcome, judge
from tools.compiled_programs.writer import write

SEEDS = range(12)


@pytest.mark.policy("always", "never")
def test_programs_give_what_they_give_under_aot_eager():
    outcomes = []
    for seed in SEEDS:
        program = write(seed)
        print(f"# Program {seed}\n{program}")
        outcomes.append(judge(program))
    assert outcomes.count(Outcome.SAME) >= 10


def test_outputs_that_stop_aliasing_are_found(monkeypatch):
    monkeypatch.setattr(traced, "viewed", lambda node: None)
    with pytest.raises(AssertionError):
        for seed in SEEDS:
            judge(write(seed))
