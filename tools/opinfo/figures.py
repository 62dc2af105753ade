"""The latest finding for each check of each entry, and the table that sums them up."""

import json
import re
from collections import Counter
from pathlib import Path

from .suite import CHECKS, Finding, Verdict, entries_of

ROOT = Path(__file__).resolve().parents[2]
_PAGE = ROOT / "docs" / "operators.md"

# For each check and entry, the finding and the limit on samples under which it was made.
Findings = dict[tuple[str, str], tuple[Finding, int | None]]


def _log_of(policy: str) -> Path:
    return ROOT / "target" / f"opinfo-{policy}.jsonl"


def log(policy: str, check: str, name: str, count: int | None, finding: Finding) -> None:
    _log_of(policy).parent.mkdir(exist_ok=True)
    with _log_of(policy).open("a") as file:
        print(json.dumps([check, name, count, *finding]), file=file)


def latest(policy: str) -> Findings:
    path = _log_of(policy)
    lines = map(json.loads, path.read_text().splitlines()) if path.exists() else ()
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


def rows(policy: str) -> list[str]:
    """The table's row for each check that every entry has had."""
    findings = latest(policy)
    whole = (check for check in CHECKS if all((check, n) in findings for n in entries_of(check)))
    return [_row(check, findings) for check in whole]


def write_table(rows: list[str]) -> None:
    page = re.sub(r"(?m)^\| float32 \|.*\n(\|.*\n)*", "".join(rows), _PAGE.read_text(), count=1)
    _PAGE.write_text(page)
