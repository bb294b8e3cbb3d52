from reportgen import __version__
from reportgen.document.blocks import Block, Bullets, Paragraph, Section
from reportgen.model.fitted import Scored
from reportgen.steps.base import Page, Result, Step


class MethodsResult(Result):
    version: str


class Methods(Step[MethodsResult]):
    """A methods paragraph for a paper, written from the steps that ran, with references."""

    name = "methods"
    heading = "Methods"
    result = MethodsResult
    needs_fit = False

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
