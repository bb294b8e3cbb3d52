from reportgen.document.blocks import Block
from reportgen.document.prose import image_paths, prose
from reportgen.model.scored import Scored
from reportgen.steps.base import Page, Result, Step


class Prose(Step[Result]):
    """The author's own Markdown, written `- text: ...`. With a `title` it starts a section; without one it joins
    the section before it. `{{ discrimination.auc }}` quotes a result."""

    name = "text"
    heading = ""
    needs_outcomes = False
    result = Result
    requires = set()
    analyses = False

    text: str = ""
    """The Markdown. HTML in it is shown as text."""

    def images(self) -> list[str]:
        return image_paths(self.text)

    def run(self, fit: Scored) -> Result:
        return Result()

    def present(self, result: Result, page: Page) -> list[Block]:
        return prose(self.text, page.quote)
