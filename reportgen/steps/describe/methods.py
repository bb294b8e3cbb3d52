from collections.abc import Callable, Sequence
from functools import partial

from reportgen import __version__
from reportgen.document.blocks import Block, Bullets, Paragraph, Section
from reportgen.document.numbers import Numbers
from reportgen.document.words import listed
from reportgen.formula.syntax import Node
from reportgen.formula.terms import Formula
from reportgen.model.capabilities import BINOMIAL
from reportgen.model.info import ModelInfo
from reportgen.model.scored import Scored
from reportgen.steps.base import Method, Page, Result, Step

_FORMS = {"ns": "as a natural spline", "bs": "as a B-spline", "poly": "as a polynomial", "cut": "in ranges"}


class MethodsResult(Result):
    version: str


class Methods(Step[MethodsResult]):
    """A methods paragraph for a paper, written from the steps that ran, with references."""

    name = "methods"
    heading = "Methods"
    needs_outcomes = False
    result = MethodsResult
    requires = set()
    analyses = False

    def is_wanted_for(self, info: ModelInfo) -> bool:
        """By default it is in a paper's report, and in that of any design that a reader needs explained."""
        if self._by_default:
            return bool(info.exposure) or BINOMIAL not in info.capabilities
        return super().is_wanted_for(info)

    def run(self, fit: Scored) -> MethodsResult:
        return MethodsResult(version=__version__)

    def present(self, result: MethodsResult, page: Page) -> list[Block]:
        methods = list(dict.fromkeys(page.methods()))
        cited = list(dict.fromkeys(reference for method in methods for reference in method.references))
        sentences = [
            f"{method.sentence[:-1]} [{', '.join(str(cited.index(each) + 1) for each in method.references)}]."
            if method.references
            else method.sentence
            for method in methods
        ]
        paragraph = Paragraph(" ".join([*sentences, f"The analysis used reportgen {result.version}."]))
        return [paragraph, Section("References", [Bullets(cited, ordered=True)])] if cited else [paragraph]


def model_methods(models: Sequence[ModelInfo], numbers: Numbers) -> list[Method]:
    """What the models are and how their uncertainty was measured, whichever steps ran."""

    def of_each(describe: Callable[[ModelInfo], Method]) -> list[Method]:
        """Each description starts with 'We'."""
        names: dict[Method, list[str]] = {}
        for info in models:
            names.setdefault(describe(info), []).append(f"“{info.name}”")
        if len(names) == 1:
            return list(names)
        return [method._replace(sentence=f"For {listed(names[method])}, w{method.sentence[1:]}") for method in names]

    methods, described = of_each(_fitting), [info for info in models if info.origin != "predicted"]
    if len(described) > 1 and all(info.origin == "fitted" and _terms(info) == _terms(models[0]) for info in models):
        methods.append(Method(f"Each model included {listed(_terms(models[0]), most=30) or 'no predictors'}."))
    else:
        methods += [_predictors(info, models) for info in described]
    return methods + of_each(partial(_inference, numbers)) if models[0].origin == "fitted" else methods


def _inference(numbers: Numbers, info: ModelInfo) -> Method:
    words = f"We report each {info.effect} with its {numbers.level} {info.notes.interval} confidence interval."
    return Method(f"{words} {info.notes.details}".strip(), info.notes.references)


def _fitting(info: ModelInfo) -> Method:
    subject = info.modelled
    if info.origin == "predicted":
        return Method(f"We took {subject} from the column {info.predictors[0]}, and compared it with what happened.")
    if info.origin == "saved":
        return Method(f"We predicted {subject} with a saved {info.kind}, which was not refitted.")
    notes = info.notes
    return Method(f"We modelled {subject} by {notes.regression}, fitted by {notes.fitting}.", notes.fitting_references)


def _predictors(info: ModelInfo, models: Sequence[ModelInfo]) -> Method:
    model = f"Model “{info.name}”" if len(models) > 1 else "The model"
    if info.origin != "fitted":
        return Method(f"{model} included {listed(map(info.label, info.predictors), most=30)} ({info.formula}).")
    terms = _terms(info)
    for earlier in reversed(models[: [each.name for each in models].index(info.name)]):
        if (before := _terms(earlier)) and set(before) < set(terms):
            return Method(
                f"{model} added {listed((t for t in terms if t not in before), most=30)} to “{earlier.name}”."
            )
    return Method(f"{model} included {listed(terms, most=30) or 'no predictors'}.")


def _terms(info: ModelInfo) -> list[str]:
    """Each term in words, or as the formula has it where there are none."""
    formula = Formula.parse(info.formula, info.predictors)

    def factor(node: Node) -> str:
        label = listed(map(info.label, node.variables))
        if node.kind == "name" or node.is_call("factor", "C"):
            return label if len(list(node.walk())) <= 2 else str(node)
        if node.is_call("quantiles") and len(node.children) == 2:
            return f"{label} in {node.children[1]} quantile groups"
        if node.is_call(*_FORMS):
            return f"{label} {_FORMS[node.value]} ({node})"
        return str(node)

    terms = [" × ".join(map(factor, term)) for term in formula.terms]
    terms += [f"the offset {node.children[0]}" for node in formula.offsets]
    return terms if formula.intercept else [*terms, "no intercept"]
