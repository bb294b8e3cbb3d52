"""Write the reference pages from the classes that they describe."""

import inspect
import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from reportgen.data.options import DataOptions, Variable
from reportgen.model.capabilities import FITTED
from reportgen.model.options import Grouping, Model, ModelSettings
from reportgen.schema import Options, field_docs
from reportgen.spec import options
from reportgen.steps.base import Step
from reportgen.steps.registry import DEFAULT_FOR_FITS, DEFAULT_FOR_SCORES, STEPS

NOTICE = "<!-- Written by `make docs`. Edit the docstrings, not this page. -->"


def table(kind: type[Options], leave_out: tuple[str, ...] = ()) -> list[str]:
    rows, docs = [], field_docs(kind)
    for name, field in kind.model_fields.items():
        if name in leave_out:
            continue
        literals = [each for each in (field.annotation, *get_args(field.annotation)) if get_origin(each) is Literal]
        choices = ", ".join(f"`{choice}`" for literal in literals for choice in get_args(literal))
        is_empty = field.default_factory or field.is_required() or field.default in (None, [], {}, "")
        default = "required" * field.is_required() if is_empty else f"`{json.dumps(field.default)}`".replace('"', "")
        rows.append(f"| `{name}` | {default} | {docs[name]}{f' One of {choices}.' * bool(choices)} |")
    return ["| Key | Default | Meaning |", "|---|---|---|", *rows, ""] if rows else []


def names(steps: list[str]) -> str:
    return ", ".join(f"[`{name}`](#{name})" for name in steps)


def steps_page() -> list[str]:
    lines = [
        "# Steps",
        "",
        "List steps under `steps`, in the order of the report. `default` stands for the default report's steps, less",
        "any that are listed by name. A step that is not valid for the data is skipped, and the report says why.",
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
        f"The default report: {names(DEFAULT_FOR_FITS)}.",
        "",
        f"With `fitted` or `predicted`: {names(DEFAULT_FOR_SCORES)}.",
        "",
        "Every step takes these keys.",
        "",
        *table(Step),
    ]
    for name, step in STEPS.items():
        facts = [f"In R: {step.in_r}", f"In SAS: {step.in_sas}"]
        facts = [fact.replace("—", "no direct equivalent") for fact in facts]
        values = ", ".join(f"`{field}`" for field in step.result.model_fields if field != "findings")
        facts += [f"Values: {values}"] * bool(values)
        facts += [f"Findings: {', '.join(f'`{code}`' for code in step.codes)}"] * bool(step.codes)
        facts += ["Also runs with `fitted` and `predicted`"] * (FITTED not in step.requires)
        lines += [f"## {name}", "", inspect.cleandoc(step.__doc__ or ""), "", *(f"- {fact}" for fact in facts), ""]
        lines += table(step, leave_out=tuple(Step.model_fields))
    return lines


def spec_page() -> list[str]:
    lines = [
        "# The spec",
        "",
        "Paths are relative to the spec. An unknown key is an error, and all of a spec's errors are reported together.",
        "`reportgen check SPEC` validates it against its data; `reportgen schema` prints a JSON Schema for editors.",
        "",
        "## Top level",
        "",
    ]
    top = table(options.Spec)
    shared = len(ModelSettings.model_fields)
    lines += [*top[:2], *top[2 + shared : 4 + shared], *top[2 : 2 + shared], *top[4 + shared :]]
    parts: dict[str, type[Options]] = {
        "`data`": DataOptions,
        "Each of `variables`": Variable,
        "Each of `models`": Model,
        "`grouping`": Grouping,
        "`conditions`": options.Statements,
        "Each of `checks`": options.Check,
        "`output`": options.Output,
    }
    for title, kind in parts.items():
        lines += [f"## {title}", "", inspect.cleandoc(kind.__doc__ or ""), "", *table(kind)]
    return lines


def pages() -> dict[str, str]:
    return {name: "\n".join([NOTICE, *lines]) for name, lines in (("steps.md", steps_page()), ("spec.md", spec_page()))}


if __name__ == "__main__":
    for page, text in pages().items():
        Path(__file__).with_name(page).write_text(text, encoding="utf-8")
