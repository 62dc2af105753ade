"""The registry's ops as its coverage report lists them, and their samples as arguments."""

import functools
import json
from random import Random

from opwright._private import op_named, tree_map_only
from scripts import output_of

from tools.random_programs.operands import fresh
from tools.random_programs.program import Run
from tools.random_programs.registry import Code, Pattern, arguments_of, is_known


@functools.cache
def reported():
    """Each op that this process knows, by its name."""
    main = "import opwright_core; exit(opwright_core.main())"
    ops = json.loads(output_of("-c", main, "coverage", "--format=json"))["ops"]
    return {op["name"]: op for op in ops if is_known(op["name"])}


def arguments(name, sample, device):
    """A sample's arguments by their names. Its tensors have the same elements on every device."""
    run, random = Run(device), Random(0)
    made = tree_map_only(Code, run.value, arguments_of(op_named(name), sample))
    return tree_map_only(Pattern, lambda each: run.value(fresh(each, random)), made)
