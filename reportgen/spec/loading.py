"""From a spec's text to a Spec, with all of its problems reported together."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from reportgen.document.prose import QUOTE
from reportgen.errors import InputError, Key, Problem, suggest
from reportgen.formula.terms import Formula
from reportgen.model.estimators.registry import estimator_for
from reportgen.model.options import ModelSettings
from reportgen.spec.metrics import Metric
from reportgen.spec.monitoring import monitoring_problems
from reportgen.spec.options import Spec
from reportgen.spec.parameters import Parameters
from reportgen.spec.paths import rebase_paths
from reportgen.spec.text import SpecText
from reportgen.spec.validation import validated
from reportgen.steps.base import Step
from reportgen.steps.registry import BROUGHT_BY_KEYS, DEFAULT_FOR_FITS, DEFAULT_FOR_SCORES, STEPS

_ALSO_FOR_SCORES = ("event", "weights", "standard_errors")
_FOR_FITTING = [
    *(name for name in ModelSettings.model_fields if name not in _ALSO_FOR_SCORES),
    *("interval", "holdout", "exposure"),
]


def load(text: SpecText, overrides: Mapping[str, Any], has_frame: bool = False) -> tuple[Spec, Parameters]:
    """The spec of one run, and its parameters."""
    if not isinstance(text.values, dict):
        raise InputError(f"{text.name} is not a spec. The shortest has two lines: `data: FILE` and `formula: y ~ x`.")
    problems = list(text.problems)
    params = Parameters.of(text, overrides, problems)
    values = params.fill({key: value for key, value in text.values.items() if key != "for_each"}, (), problems)
    rebase_paths(values, text)
    if "grouping" in values:
        values["grouping"] = values["grouping"] or {}
    if params.values:
        values["params"] = params.values
    spec = validated(Spec, values, (), problems)
    steps = _steps(values, problems)
    problems += _conflicts(values, has_frame)
    problems += _references(values, steps) if not any(key[:1] == ("steps",) for _, key in problems) else []
    problems += _model_conflicts(spec) if spec else []
    problems += monitoring_problems(spec) if spec else []
    if problems or not spec:
        raise InputError(*problems)
    spec.steps = [step.placed(key) for key, step in steps.items()]
    spec.shown_params.update(params.shown)
    return spec, params


def _steps(values: dict[str, Any], problems: list[Problem]) -> dict[Key, Step]:
    fits, entries = not (values.get("fitted") or values.get("predicted")), values.get("steps")
    entries = entries if isinstance(entries, list) else [entries or "default"]
    models = max(len(_model_names(values)), 1)
    listed = [next(iter(entry), "") if isinstance(entry, dict) else str(entry) for entry in entries]
    steps: dict[Key, Step] = {} if "data" in listed else {("steps", "data"): STEPS["data"]()}
    for index, (name, entry) in enumerate(zip(listed, entries, strict=True)):
        key, options = ("steps", index), entry.get(name) if isinstance(entry, dict) else None
        if name == "default":
            defaults = DEFAULT_FOR_FITS if fits else DEFAULT_FOR_SCORES
            names = [each for each in defaults if each not in listed and STEPS[each].fewest_models <= models]
            names = [each for each in names if _has(values, STEPS[each].default_with or STEPS[each].always_with)]
            steps |= {(*key, each): STEPS[each]().by_default() for each in names}
        elif isinstance(entry, dict) and isinstance(entry.get("text"), str):
            if step := validated(STEPS["text"], entry, key, problems):
                steps[key] = step
        elif name not in STEPS:
            problems.append(Problem(f"There is no step {name!r}. {suggest(name, ['default', *STEPS])}", key))
        elif isinstance(entry, dict) and len(entry) > 1:
            problems.append(Problem(f"Indent the options of {name} beneath it, or write `{name}: {{...}}`.", key))
        elif step := validated(STEPS[name], options or {}, (*key, name), problems):
            steps[*key, name] = step
    return _with_those_brought(steps, values)


def _model_names(values: dict[str, Any]) -> list[str]:
    return next((list(values[key]) for key in ("models", "fitted") if isinstance(values.get(key), dict)), ["main"])


def _has(values: Any, key: Key) -> bool:
    for part in key:
        values = values.get(part) if isinstance(values, dict) else None
    return bool(values)


def _with_those_brought(steps: dict[Key, Step], values: dict[str, Any]) -> dict[Key, Step]:
    """The steps that a key of the spec always brings go after the last analysis, and so before closing prose."""
    present = {type(step) for step in steps.values()}
    absent = [STEPS[name] for name in BROUGHT_BY_KEYS if STEPS[name] not in present]
    brought = [(kind.always_with, kind()) for kind in absent if _has(values, kind.always_with)]
    listed = list(steps.items())
    place = max((index + 1 for index, (_, step) in enumerate(listed) if step.analyses or step.always), default=0)
    return dict([*listed[:place], *brought, *listed[place:]])


def _conflicts(values: dict[str, Any], has_frame: bool) -> Iterator[Problem]:
    """Keys that need, or exclude, each other. These are checked even when other keys are wrong."""
    given = [name for name in ("formula", "models", "fitted", "predicted") if values.get(name)]
    if len(given) != 1:
        message = "Give exactly one of `formula`, `models`, `fitted` and `predicted`, such as `formula: y ~ x`."
        yield Problem(message, (given[-1] if given else "formula",))
    elif given[0] in ("fitted", "predicted"):
        for name in (name for name in _FOR_FITTING if name in values):
            yield Problem(f"`{name}` is for fitting, and with `{given[0]}` nothing is fitted.", (name,))
        if not isinstance(values.get("standard_errors", {}), dict):
            message = f"With `{given[0]}` nothing is fitted, so `standard_errors` can only be `{{cluster: COLUMN}}`."
            yield Problem(message, ("standard_errors",))
        if given[0] == "predicted" and not values.get("outcome"):
            yield Problem("`predicted` needs `outcome`, the column of what happened.", ("predicted",))
    elif "outcome" in values:
        yield Problem("`outcome` goes with `predicted` or `fitted`. A formula names its own.", ("outcome",))
    data = values.get("data") if isinstance(values.get("data"), dict) else {"path": values.get("data")}
    sources = {name for name in ("path", "url", "query") if data and data.get(name)}
    if sources not in ({"path"}, {"url", "query"}) and not has_frame:
        yield Problem("`data` must name a file (`path`), or else a database with both `url` and `query`.", ("data",))
    if _has(values, ("study", "allocation")) and not values.get("exposure"):
        yield Problem("`study.allocation` needs `exposure`, the column of the arms.", ("study", "allocation"))
    if isinstance(study := values.get("study"), dict) and study.get("design") == "trial" and not values.get("exposure"):
        yield Problem("A trial needs `exposure`, the column of its arms.", ("study", "design"))
    if values.get("period") and not values.get("history"):
        yield Problem("`period` names a run in the history. Add `history: FOLDER`.", ("period",))


def _references(values: dict[str, Any], steps: dict[Key, Step]) -> Iterator[Problem]:
    """Names of models, results and findings that steps and checks refer to."""
    models = _model_names(values)
    names = [step.name for step in steps.values()]
    for key, step in steps.items():
        for model in (model for model in step.models if model not in models):
            yield Problem(f"There is no model {model!r}. {suggest(model, models)}", key)
        for quote in QUOTE.findall(f"{getattr(step, 'text', '')} {step.caption or ''} {step.title or ''}"):
            if fault := Metric.parse(re.sub(r"\|\s*\w+$", "", quote), models).fault(names, (int, float, str)):
                yield Problem(f"{{{{ {quote} }}}} cannot be quoted: {fault}", key)
    codes = sorted({code for step in steps.values() for code in step.codes})
    checks = values["checks"] if isinstance(values.get("checks"), list) else []
    for index, check in enumerate(checks):
        metric, code = (check.get(name) if isinstance(check, dict) else None for name in ("metric", "forbid"))
        if isinstance(metric, str) and (fault := Metric.parse(metric, models).fault(names)):
            yield Problem(f"The metric {metric!r} cannot be checked: {fault}", ("checks", index))
        if isinstance(code, str) and code not in codes:
            yield Problem(f"No step that runs can find {code!r}. {suggest(code, codes)}", ("checks", index))
        if isinstance(check, dict) and check.get("scope") == "segments" and not values.get("segments"):
            yield Problem("The check is for segments, and the spec has none.", ("checks", index))


def _model_conflicts(spec: Spec) -> Iterator[Problem]:
    imputing = [name for name, model in spec.all_models.items() if model.impute]
    if imputing and len(imputing) < len(spec.all_models):
        message = "The models share their rows, so all or none impute. Write `impute` once, at the top level."
        yield Problem(message, spec.key_of(imputing[0], "impute"))
    if imputing and spec.holdout:
        yield Problem(
            "`impute` cannot be combined with `holdout`, as the test rows would keep their gaps.", ("holdout",)
        )
    for name, model in spec.all_models.items():
        formula = Formula.parse(model.formula)
        if formula.outcome_form != "single" and model.event:
            message = "`event` has no meaning when the formula gives events and trials. Remove it."
            yield Problem(message, spec.key_of(name, "event"))
        if formula.outcome_form != "single" and model.weights not in (None, formula.trials):
            message = "`weights` has no meaning when the formula gives events and trials. Remove it."
            yield Problem(message, spec.key_of(name, "weights"))
        estimator = estimator_for(model, formula)
        for key, message in estimator.conflicts(model, formula):
            yield Problem(message, spec.key_of(name, key))
        if spec.holdout and formula.groups.strata:
            message = "`holdout` cannot be combined with strata(), which gives no predictions to test. Remove it."
            yield Problem(message, ("holdout",))
        if spec.study.is_case_control and estimator.link(model) != "logit":
            message = "Sampling by the outcome distorts every measure but the odds ratio, which needs the logit link."
            yield Problem(message, ("study", "design"))
        if spec.study.is_case_control and model.family == "ordinal":
            message = "Sampling by the outcome distorts an ordinal model's odds ratios. Use `family: multinomial`."
            yield Problem(message, ("study", "design"))
        if not estimator.profiles(model) and spec.interval == "profile" and "interval" in spec.model_fields_set:
            yield Problem("This model needs Wald intervals. Remove `interval: profile`.", ("interval",))
