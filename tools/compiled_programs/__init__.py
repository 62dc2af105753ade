"""Random programs with graph breaks, views and writes, compiled by opwright and by `aot_eager`."""
