"""What is drawn already: a stored picture, or one of the report's own plots."""

import base64
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field

from reportgen.schema import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DOTS_PER_INCH = 300


@dataclass
class Drawing:
    """A plot once it is drawn, in the form that every format takes."""

    markup: str  # the inside of an SVG
    width: float
    height: float
    alt: str
    is_wide: bool = False  # it needs a whole row of the page
    fonts: Sequence[str] = ()  # those that the style sheet asks for
    has_colours: bool = False  # the style sheet's, which do not follow the page's


class Picture(Record):
    """A plug-in's own matplotlib figure, or an author's image. It is stored with the results."""

    kind: Literal["picture"] = "picture"
    media: Literal["png", "jpeg", "svg+xml"] = "png"
    data: str = Field(pattern=r"^[A-Za-z0-9+/]+=*$")  # in base 64
    alt: str  # what it shows, for readers who cannot see it
    inches: float | None = None  # its width

    @classmethod
    def from_figure(cls, figure: "Figure", alt: str) -> Self:
        """Kept as pixels, which hold no markup and do not grow with the number of points drawn."""
        file = io.BytesIO()
        figure.savefig(file, format="png", dpi=DOTS_PER_INCH, metadata={"Software": None})
        return cls(data=base64.b64encode(file.getvalue()).decode(), alt=alt, inches=figure.get_figwidth())

    @property
    def content(self) -> bytes:
        return base64.b64decode(self.data)

    @property
    def suffix(self) -> str:
        return self.media.removesuffix("+xml")

    @property
    def uri(self) -> str:
        return f"data:image/{self.media};base64,{self.data}"


def pictures_in(values: Any) -> Iterator[Picture]:
    """The figures among a step's stored values, so that they can be shown without the step."""
    if isinstance(values, dict) and values.get("kind") == "picture" and values.get("media") == "png":
        yield Picture.model_validate(values)
    elif isinstance(values, dict | list):
        for value in values.values() if isinstance(values, dict) else values:
            yield from pictures_in(value)
