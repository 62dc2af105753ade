"""Tools for contributors. Each runs as `python -m tools.NAME`, and the tests import them."""
