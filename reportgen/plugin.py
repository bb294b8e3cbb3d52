"""All that a step needs, in one place. Another package adds a step through the entry-point group `reportgen.steps`.

The built-in steps are written with these same names.
"""

from reportgen.data.disclosure import Cases, Events, Observed
from reportgen.document.blocks import Block, Bullets, Figure, Paragraph, Section, Table
from reportgen.document.picture import Picture
from reportgen.errors import InputError, NotApplicable
from reportgen.model import capabilities
from reportgen.model.findings import note, warning
from reportgen.model.fitted import Fitted
from reportgen.schema import Number, Record
from reportgen.steps.base import Method, Page, Result, Step

__all__ = [
    "Block",
    "Bullets",
    "Cases",
    "Events",
    "Figure",
    "Fitted",
    "InputError",
    "Method",
    "NotApplicable",
    "Number",
    "Observed",
    "Page",
    "Paragraph",
    "Picture",
    "Record",
    "Result",
    "Section",
    "Step",
    "Table",
    "capabilities",
    "note",
    "warning",
]
