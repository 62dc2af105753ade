"""The side on which a tool runs its graphs."""

import os


def choose_side() -> str:
    """Gives `OPWRIGHT_COMPILE`, which is `always` unless it is set.

    A tool runs most graphs once, so under `auto` it would never reach XLA.
    """
    return os.environ.setdefault("OPWRIGHT_COMPILE", "always")
