"""Every command and example of the manual runs, or is quoted from a file that does."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import opwright_core
import pytest
from command import BINARY, ROOT, opwright

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
QUOTABLE = ["Cargo.toml", "examples/**/*", "ops/*/*.yaml", "frontends/opwright/src/lib.rs"]
# These set a machine up, which a test cannot do from within.
SCRIPTS = (ROOT / ".ci/run").read_text() + (ROOT / "tools/check_installs").read_text()
# Commands that build, test or measure the checkout take minutes.
FOR_CONTRIBUTORS = re.compile(r"^(\w+=\S+ )?(cargo|pytest|python|tools/|fuzz/|\.ci/)", re.MULTILINE)


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def bare(code):
    """Without indentation, blank lines, and the marks of a Rust doc comment."""
    lines = (line.strip().removeprefix("//!").strip() for line in code.splitlines())
    return "\n".join(filter(None, lines))


def is_quoted(block):
    paths = (path for pattern in QUOTABLE for path in ROOT.glob(pattern))
    sources = (path for path in paths if path.suffix in (".py", ".rs", ".toml", ".yaml"))
    return any(bare(block) in bare(path.read_text()) for path in sources)


def commands(page, for_contributors):
    def sets_up(block):
        return all(line.split(" #")[0].strip() in SCRIPTS for line in block.splitlines())

    chosen = (block for block in blocks(page, "sh") if not sets_up(block))
    return [block for block in chosen if bool(FOR_CONTRIBUTORS.search(block)) == for_contributors]


def programs(page):
    return [block for block in blocks(page, "python") if not is_quoted(block)]


def run_shell(script, folder):
    environment = {
        "PATH": os.pathsep.join(
            [str(BINARY.parent), str(Path(sys.executable).parent), os.environ["PATH"]]
        ),
        "PYTHON": sys.executable,
        "PLUGIN": str(opwright_core.installed_plugin()),
        "GLOO_SOCKET_IFNAME": "lo",
        "PET_LOCAL_ADDR": "127.0.0.1",
    }
    subprocess.run(["bash", "-ec", script], cwd=folder, env=os.environ | environment, check=True)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if programs(page) or commands(page, False)]
)
def test_the_examples_for_users_run(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "page.py").write_text("\n".join(programs(page)))
    run_shell("\n".join(["python page.py", *commands(page, False)]), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("block", [block for page in PAGES for block in commands(page, True)])
def test_the_commands_for_contributors_run(block):
    run_shell(block, ROOT)


@pytest.mark.parametrize("page", PAGES[1:])
def test_rust_and_registries_are_quoted_from_tested_files(page):
    languages = set(re.findall("^```(.+)", (ROOT / page).read_text(), re.MULTILINE))
    assert languages <= {"python", "sh", "text", "rust", "toml", "yaml"}
    assert [block for block in blocks(page, "(?:rust|toml|yaml)") if not is_quoted(block)] == []


def test_the_readme_shows_an_entry_and_its_rust_as_they_are():
    explained = re.sub(r" // ops/.*", "", opwright(ROOT, "explain", "silu").stdout)
    (entry,), (rust,) = blocks("README.md", "yaml"), blocks("README.md", "rust")
    assert textwrap.indent(entry, "  ") in explained
    assert textwrap.indent(rust, " " * 6) in explained


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", (ROOT / page).read_text()):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"({page})" not in (ROOT / "README.md").read_text()] == []
