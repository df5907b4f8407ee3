"""Writes reference.md and the model file's schema: ./run python docs/reference.py"""

import inspect
import json
import re
import textwrap
from pathlib import Path

import gapfit as gf
from gapfit.models.file.codec import schema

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
    """The docstring, with its sections as Markdown."""
    text, *sections = re.split(r"\n\n(Args|Attributes|Returns|Example):\n", inspect.getdoc(thing))
    parts = [text]
    for heading, section in zip(sections[::2], sections[1::2], strict=True):
        body, *after = re.split(r"\n\n(?=\S)", section, maxsplit=1)
        body = textwrap.dedent(body)
        if heading == "Example":
            parts.append(f"```pycon\n{body}\n```")
        elif heading == "Returns":
            parts.append(f"Returns {body[0].lower()}{body[1:]}")
        else:
            parts.append(
                re.sub(r"^(\*{0,2}\w+):", r"- `\1`:", body, flags=re.M).replace("    ", "  ")
            )
        parts += after
    return "\n\n".join(parts)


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
    text = json.dumps(schema(), indent=1)
    Path(__file__).with_name("model-file.schema.json").write_text(text + "\n", encoding="utf-8")
