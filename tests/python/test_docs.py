"""The manual's Python examples run, and what it quotes of the code is current."""

import re
import subprocess
import sys
import textwrap

import pytest
from command import ROOT, opwright


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/device.md", "docs/scripts.md"])
def test_the_python_examples_run(page, tmp_path):
    script = tmp_path / "examples.py"
    script.write_text("\n".join(blocks(page, "python")))
    assert "opwright" in script.read_text()
    subprocess.run([sys.executable, script], check=True)


def test_the_readme_shows_an_entry_and_its_rust_as_they_are():
    explained = re.sub(r" // ops/.*", "", opwright(ROOT, "explain", "silu").stdout)
    (entry,), (rust,) = blocks("README.md", "yaml"), blocks("README.md", "rust")
    assert textwrap.indent(entry, "  ") in explained
    assert textwrap.indent(rust, " " * 6) in explained


def test_the_guide_to_adding_an_op_quotes_the_registry():
    registry = "".join(path.read_text() for path in ROOT.glob("ops/*.yaml"))
    assert [block in registry for block in blocks("docs/adding-an-op.md", "yaml")] == [True, True]
