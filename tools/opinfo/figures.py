"""The latest finding for each check of each entry, and the table that sums them up."""

import json
import re
from collections import Counter
from pathlib import Path

from .suite import CHECKS, Finding, Verdict, entries_of

ROOT = Path(__file__).resolve().parents[2]
_LOG = ROOT / "target" / "opinfo.jsonl"
_PAGE = ROOT / "docs" / "operators.md"

# For each check and entry, the finding and the limit on samples under which it was made.
Findings = dict[tuple[str, str], tuple[Finding, int | None]]


def log(check: str, name: str, count: int | None, finding: Finding) -> None:
    _LOG.parent.mkdir(exist_ok=True)
    with _LOG.open("a") as file:
        print(json.dumps([check, name, count, *finding]), file=file)


def latest() -> Findings:
    lines = map(json.loads, _LOG.read_text().splitlines()) if _LOG.exists() else ()
    return {
        (check, name): (Finding(Verdict(verdict), detail), count)
        for check, name, count, verdict, detail in lines
    }


def _row(check: str, findings: Findings) -> str:
    found = [findings[check, name] for name in entries_of(check)]
    counts = Counter(finding.verdict for finding, _ in found)
    total = counts.total() - counts[Verdict.NO_SAMPLES]
    right = counts[Verdict.RIGHT] + counts[Verdict.ON_HOST]
    limit = min((count for _, count in found if count and check != "errors"), default="all")
    shares = (f"{count} ({count / total:.1%})" for count in (right, counts[Verdict.RIGHT]))
    cells = check, limit, total, *shares, counts[Verdict.RAISES], counts[Verdict.WRONG]
    return f"| {' | '.join(map(str, cells))} |\n"


def write_table() -> bool:
    """Puts the figures in the manual, if every entry has had every check."""
    findings = latest()
    if any((check, name) not in findings for check in CHECKS for name in entries_of(check)):
        return False
    rows = "".join(_row(check, findings) for check in CHECKS)
    page = re.sub(r"(?m)^\| float32 \|.*\n(\|.*\n)*", rows, _PAGE.read_text())
    _PAGE.write_text(page)
    return True
