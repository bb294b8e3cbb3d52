"""Write the reference pages from the classes that they describe."""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from reportgen.model.capabilities import FITTED
from reportgen.model.options import Model, ModelSettings
from reportgen.schema import Options, field_docs
from reportgen.spec.options import Spec
from reportgen.steps.base import Step
from reportgen.steps.registry import DEFAULT_FOR_FITS, DEFAULT_FOR_SCORES, STEPS

NOTICE = "<!-- Written by `make docs`. Edit the docstrings, not this page. -->"


def types_within(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from types_within(argument)


def options_under(field: FieldInfo) -> type[Options] | None:
    """The class that holds the keys beneath this one, if it has any."""
    classes = (each for each in types_within(field.annotation) if inspect.isclass(each))
    return next((each for each in classes if issubclass(each, Options)), None)


def default_of(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default_factory or field.default in (None, [], {}, ""):
        return ""
    return f"`{json.dumps(field.default)}`".replace('"', "")


def table(kind: type[Options], keys: list[str]) -> list[str]:
    rows, docs = [], field_docs(kind)
    for key in keys:
        field, meaning = kind.model_fields[key], docs[key]
        literals = [each for each in types_within(field.annotation) if get_origin(each) is Literal]
        choices = [f"`{choice}`" for literal in literals for choice in get_args(literal)]
        if not all(choice in meaning for choice in choices):
            meaning += f" Choose from {', '.join(choices)}."
        shown = f"[`{key}`](#{key})" if kind is Spec and options_under(field) else f"`{key}`"
        rows.append(f"| {shown} | {default_of(field)} | {meaning} |")
    return ["| Key | Default | Meaning |", "|---|---|---|", *rows, ""] if rows else []


def description(kind: type) -> str:
    return inspect.cleandoc(kind.__doc__ or "")


def names(steps: list[str]) -> str:
    return ", ".join(f"[`{name}`](#{name})" for name in steps)


def steps_page() -> list[str]:
    lines = [
        "# Steps",
        "",
        "Each step makes one section of a report. List them under `steps`, in the order you want. `default` stands",
        "for those of the default report, apart from any that you list by name.",
        "",
        "```yaml",
        "data: data/birthwt.csv",
        "formula: low ~ age + lwt + race + smoke",
        "steps:",
        "  - table_one",
        "  - default",
        "  - subgroups: {exposure: smoke, by: race}",
        "  - methods",
        "```",
        "",
        "A step that you list is skipped if it is not valid for the model or the data, and the report says why. A",
        "step's *values* are the numbers that you can quote in text or use in a check, as in `discrimination.auc`.",
        "[Reading a report](reading.md) explains the sections and their *findings*.",
        "",
        f"The default report has those of these that suit the model: {names(DEFAULT_FOR_FITS)}.",
        "",
        f"With `fitted` or `predicted`: {names(DEFAULT_FOR_SCORES)}.",
        "",
        "Every step takes these keys.",
        "",
        *table(Step, list(Step.model_fields)),
    ]
    for name, step in STEPS.items():
        keys = [key for key in step.model_fields if key not in Step.model_fields]
        lines += [f"## {name}", "", description(step), "", *facts_of(step), "", *table(step, keys)]
    return lines


def facts_of(step: type[Step]) -> list[str]:
    facts = {
        "In R": step.in_r,
        "In SAS": step.in_sas,
        "Values": ", ".join(f"`{field}`" for field in step.result.model_fields if field != "findings"),
        "Findings": ", ".join(f"`{code}`" for code in step.codes),
    }
    lines = [f"- {title}: {fact}" for title, fact in facts.items() if fact not in ("", "—")]
    if FITTED not in step.requires:
        lines.append("- Also runs with `fitted` and `predicted`")
    return lines


def spec_page() -> list[str]:
    of_models = list(ModelSettings.model_fields)
    first = ["data", "formula"]
    keys = [*first, *of_models, *(key for key in Spec.model_fields if key not in first + of_models)]
    lines = [
        "# The spec",
        "",
        "A spec is a YAML file. Only `data` and `formula` are needed. Paths are relative to the spec, and an unknown",
        "key is an error. `reportgen check SPEC` checks a spec against its data, and `reportgen schema` prints a JSON",
        "Schema with which an editor can complete the keys.",
        "",
        "## Top level",
        "",
        *table(Spec, keys),
    ]
    for key in keys:
        if kind := options_under(Spec.model_fields[key]):
            shown = ["formula"] if kind is Model else list(kind.model_fields)
            lines += [f"## {key}", "", description(kind), "", *table(kind, shown)]
            if kind is Model:
                lines += [f"It also takes {', '.join(f'`{each}`' for each in of_models)}, as at the top level.", ""]
    return lines


def pages() -> dict[str, str]:
    return {name: "\n".join([NOTICE, *lines]) for name, lines in (("steps.md", steps_page()), ("spec.md", spec_page()))}


if __name__ == "__main__":
    for page, text in pages().items():
        Path(__file__).with_name(page).write_text(text, encoding="utf-8")
