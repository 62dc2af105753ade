"""What `report()` says of the runs on each side."""

import html

import opwright
import pytest
import torch


def run_as(file, source):
    exec(compile(source, file, "exec"), {"x": torch.ones(23, 3).to("opwright")})


@pytest.mark.policy("always", "never")
def test_runs_and_time_are_counted_for_their_side(policy):
    run_as("cell", "for _ in range(3): x.acosh().cpu()")
    report = opwright.report()
    sides = [
        (report.interpreted, report.interpreted_seconds > 0, 0, False),
        (report.compiled, report.compiled_seconds > 0, report.compiles, report.compile_seconds > 0),
    ]
    idle = 0, False, 0, False
    is_xla = policy == "always"
    assert sides == ([idle, (3, True, 1, True)] if is_xla else [(3, True, 0, False), idle])
    assert report.compile_seconds == pytest.approx(sum(c.seconds for c in report.compile_details))
    for text in repr(report), report._repr_html_():
        assert f"{0 if is_xla else 3} runs on the interpreter" in text
        assert f"{3 if is_xla else 0} on XLA" in text
        assert ("1 compile in " if is_xla else "0 compiles") in text


@pytest.mark.policy("always", "never")
def test_the_lines_that_ran_graphs_are_listed_slowest_first():
    run_as(
        "cell", "for _ in range(2): x.sin().cpu()\ny = x.cos()\nfor _ in range(5): (y + 1).cpu()"
    )
    report = opwright.report()
    assert {line.site: line.runs for line in report.lines} == {"cell:1": 2, "cell:3": 5}
    assert report.lines[0].seconds >= report.lines[1].seconds > 0
    assert "in 5 runs, at cell:3" in repr(report) and "<td>cell:3</td>" in report._repr_html_()


def test_a_reset_forgets_the_runs():
    run_as("cell", "x.sin().cpu()")
    opwright.reset_report()
    report = opwright.report()
    assert (report.interpreted, report.compiled, report.lines) == (0, 0, ())
    assert report.interpreted_seconds == report.compiled_seconds == report.compile_seconds == 0


@pytest.mark.policy("always", "never")
def test_a_file_name_stays_text_in_a_notebook():
    name = "<b>cell</b> & 'more'"
    run_as(name, "x.erfinv().nonzero()")
    report = opwright.report()
    page = report._repr_html_()
    assert page.count(html.escape(name)) == 2 + report.compiles and "<b>cell" not in page
