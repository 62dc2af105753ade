"""What is public is kept for good. After an addition, run this with `UPDATE_SURFACE=1`."""

import dataclasses
import inspect
import os
import pkgutil
import re
from pathlib import Path

import opwright
import opwright_core
import torch
from scripts import output_of

SNAPSHOT = Path(__file__).with_name("surface.txt")


def public_modules():
    names = (module.name for module in pkgutil.iter_modules(opwright.__path__))
    inner = {f"opwright.{name}": getattr(opwright, name) for name in names if name[0] != "_"}
    assert all(module.name[0] == "_" for module in pkgutil.iter_modules(opwright_core.__path__))
    return {
        "opwright": opwright,
        **inner,
        "opwright_core": opwright_core,
        "torch.opwright": torch.opwright,
    }


def lines_of(name, value):
    if not getattr(value, "__module__", "opwright").startswith("opwright"):
        yield f"{name} is PyTorch's"
        return
    assert value.__doc__, f"{name} has no documentation"
    if isinstance(value, property):
        yield f"{name}: {inspect.formatannotation(value.fget.__annotations__['return'])}"
    elif not inspect.isclass(value):
        yield f"{name}{inspect.signature(value)}"
    else:
        yield f"class {name}({value.__base__.__name__})"
        for field, kind in inspect.get_annotations(value).items():
            yield f"{name}.{field}: {inspect.formatannotation(kind)}"
        if dataclasses.is_dataclass(value):
            assert all(field.kw_only for field in dataclasses.fields(value)), "fields may be added"
        for member, inner in vars(value).items():
            is_own = member[0] != "_" and not hasattr(value.__base__, member)
            if is_own and (callable(inner) or isinstance(inner, property)):
                yield from lines_of(f"{name}.{member}", inner)


def test_the_public_names_are_those_of_the_snapshot():
    lines = []
    for name, module in public_modules().items():
        lines.append(f"module {name}")
        for member in module.__all__:
            lines += lines_of(f"{name}.{member}", getattr(module, member))
    surface = re.sub(r"\b(typing|collections\.abc|opwright\._\w+)\.", "", "\n".join(lines)) + "\n"
    if os.environ.get("UPDATE_SURFACE"):
        SNAPSHOT.write_text(surface)
    assert surface == SNAPSHOT.read_text()


def test_the_stub_describes_the_extension():
    output_of("-m", "mypy.stubtest", "opwright_core._native")
