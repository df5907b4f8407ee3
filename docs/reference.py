"""Writes reference.md and the model file's schema: ./run python docs/reference.py"""

import inspect
import json
import re
import textwrap
from pathlib import Path

import msgspec

import gapfit as gf
from gapfit.models.file.format import ModelFile

HEAD = """# Reference

Every public name, from its docstring. `./run python docs/reference.py` writes this page.
"""
RESULTS = {
    *("Comparison", "Description", "Evaluation", "Fitted", "Imputations", "JointEstimate"),
    *("Notice", "Pairwise", "Pooled", "SampleSize", "Stability", "TrialResult", "Validation"),
}
INTERNAL = {"brief", "checked_predictions", "p_value", "recalibrated", "slots_in_all"}


def call(name, function):
    """The signature, without annotations."""
    signature = inspect.signature(function)
    parameters = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def prose(thing):
    text, _, arguments = inspect.getdoc(thing).partition("\n\nArgs:\n")
    items = re.sub(r"^    (\w+):", r"- `\1`:", arguments, flags=re.M).replace(8 * " ", "  ")
    return f"{text}\n\n{items}".strip()


def members(kind):
    """The documented methods and properties that a class has from gapfit."""
    for name in sorted({*dir(kind)} - INTERNAL):
        found = inspect.getattr_static(kind, name)
        function = getattr(found, "func", getattr(found, "fget", found))
        ours = inspect.isfunction(function) and function.__module__.startswith("gapfit")
        if ours and function.__doc__ and not name.startswith("_"):
            title = call(name, function) if function is found else name
            yield f"- `{title}`: {textwrap.indent(prose(function), '  ').lstrip()}"


def entry(name):
    thing = getattr(gf, name)
    parts = [f"## {name}", f"`gf.{name}`", prose(thing)]
    if inspect.isfunction(thing) or not (name in RESULTS or issubclass(thing, Exception)):
        parts[1] = f"`{call(f'gf.{name}', thing)}`"
    if name in {*RESULTS, "Model", "CustomModel"}:
        parts.append("\n".join(members(thing)))
    return "\n\n".join(filter(None, parts))


def page():
    return "\n".join([HEAD, *(entry(name) + "\n" for name in sorted(gf.__all__, key=str.lower))])


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), encoding="utf-8")
    schema = json.dumps(msgspec.json.schema(ModelFile), indent=1)
    Path(__file__).with_name("model-file.schema.json").write_text(schema + "\n", encoding="utf-8")
