"""One check of one entry."""

import warnings

from .device import judge_errors, judge_samples
from .exports import judge_export
from .suite import ENTRIES, Finding, dtype_of


def judge(check: str, name: str, count: int | None) -> Finding:
    """It takes at most `count` of the entry's samples."""
    entry = ENTRIES[name]
    with warnings.catch_warnings(action="ignore"):
        if check == "errors":
            return judge_errors(entry)
        if check == "exports":
            return judge_export(entry, count)
        return judge_samples(entry, dtype_of(check), count)
