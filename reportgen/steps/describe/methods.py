from collections.abc import Sequence

from reportgen import __version__
from reportgen.document.blocks import Block, Bullets, Paragraph, Section
from reportgen.document.words import listed
from reportgen.model.info import ModelInfo
from reportgen.model.scored import Scored
from reportgen.steps.base import Method, Page, Result, Step


class MethodsResult(Result):
    version: str


class Methods(Step[MethodsResult]):
    """A methods paragraph for a paper, written from the steps that ran, with references."""

    name = "methods"
    heading = "Methods"
    needs_outcomes = False
    result = MethodsResult
    requires = set()

    def run(self, fit: Scored) -> MethodsResult:
        return MethodsResult(version=__version__)

    def present(self, result: MethodsResult, page: Page) -> list[Block]:
        methods = list(dict.fromkeys(page.methods))
        cited = list(dict.fromkeys(reference for method in methods for reference in method.references))
        sentences = [
            f"{method.sentence[:-1]} [{', '.join(str(cited.index(each) + 1) for each in method.references)}]."
            if method.references
            else method.sentence
            for method in methods
        ]
        paragraph = Paragraph(" ".join([*sentences, f"The analysis used reportgen {result.version}."]))
        return [paragraph, Section("References", [Bullets(cited, ordered=True)])] if cited else [paragraph]


def model_methods(models: Sequence[ModelInfo]) -> list[Method]:
    """What the models are, whichever steps ran."""
    fittings = list(dict.fromkeys(map(_fitting, models)))
    if len(fittings) == 1:
        return [fittings[0], *(_predictors(info, len(models) > 1) for info in models if info.origin != "predicted")]
    methods = []
    for info in models:
        fitting = _fitting(info)
        methods += [
            fitting._replace(sentence=f"{fitting.sentence[:-1]} (model “{info.name}”)."),
            _predictors(info, True),
        ]
    return methods


def _fitting(info: ModelInfo) -> Method:
    subject = f"the probability of {info.event}"
    if info.origin == "predicted":
        return Method(f"We took {subject} from the column {info.predictors[0]}, and compared it with what happened.")
    if info.origin == "saved":
        return Method(f"We predicted {subject} with a saved {info.kind}, which was not refitted.")
    notes = info.notes
    return Method(f"We modelled {subject} by {notes.regression}, fitted by {notes.fitting}.", notes.fitting_references)


def _predictors(info: ModelInfo, named: bool) -> Method:
    model = f"Model “{info.name}”" if named else "The model"
    predictors = listed(map(info.label, info.predictors), most=30) or "no predictors"
    return Method(f"{model} included {predictors} ({info.formula}).")
