"""One analysis, overall or of a segment, with what its steps need in order to present themselves."""

import math
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import TypeVar

from reportgen.document import numbers
from reportgen.document.blocks import Span, Text
from reportgen.document.numbers import Numbers
from reportgen.document.words import listed
from reportgen.errors import InputError
from reportgen.results import Entry, Results, SegmentResults
from reportgen.spec.metrics import Metric
from reportgen.steps.base import Method, Page
from reportgen.steps.describe.methods import model_methods
from reportgen.steps.registry import STEPS

T = TypeVar("T", bound=Hashable)

_SETTING = re.compile(r"`([a-z_.]+(?:: \w+|\(\))?|ns\(.+?, 3\))`")


def marked(message: str) -> Text:
    """A message, with the settings that it names set as code."""
    return [Span(part, "code") if index % 2 else part for index, part in enumerate(_SETTING.split(message))]


class View:
    def __init__(self, results: Results, part: SegmentResults, prefix: str) -> None:
        self.results, self.prefix = results, prefix
        self.segment, self.entries, self.checks = part
        self.awaits_outcomes = part.awaits_outcomes
        self.numbers = Numbers(results.confidence, results.look.digits, results.look.ratio_decimals)
        self.models = list(dict.fromkeys(entry.model for entry in self.entries))
        self.exposure = results.models[self.models[-1]].exposure

    @property
    def name(self) -> str:
        return ", ".join(self.segment.values())

    @cached_property
    def pages(self) -> dict[str, Page]:
        pages = {}
        for model in self.models:
            info, quote = self.results.models[model], partial(self.quote, model=model)
            pages[model] = Page(info, self.numbers, quote, self.results.look.explain)
        methods = cache(partial(self._methods, pages))
        for page in pages.values():
            page.methods = methods
        return pages

    def _methods(self, pages: Mapping[str, Page]) -> list[Method]:
        """One account of all the models: the data, then the models, then each step."""
        said: dict[Method, list[Entry]] = {}
        for entry in sorted(self.entries, key=lambda entry: entry.position):
            step, page = entry.settings, pages[entry.model]
            if entry.status != "ok" or self.is_aside(entry):
                continue
            if method := step.methods(entry.result, page):
                said.setdefault(method, []).append(entry)
        of_data: list[Method] = []
        of_steps: list[Method] = []
        for method, entries in said.items():
            models = self.models if self.is_joint(entries[0]) else list(dict.fromkeys(each.model for each in entries))
            credited = method._replace(sentence=self.credited(method.sentence, models))
            (of_data if entries[0].settings.always else of_steps).append(credited)
        return [*of_data, *model_methods([page.info for page in pages.values()], self.numbers), *of_steps]

    def is_aside(self, entry: Entry) -> bool:
        """An exposure's report is about the last model, and about another only in a step that names it."""
        step = entry.settings
        return bool(self.exposure) and entry.model != self.models[-1] and step.analyses and not step.models

    def is_joint(self, entry: Entry) -> bool:
        """Whether an entry is about all the models, and not only the one that it is stored under."""
        return entry.settings.across_models

    @cached_property
    def _firsts(self) -> dict[int, Entry]:
        """For each account or passage that is the same in every model that has it, the first such entry."""
        alike: dict[tuple[int, str], list[Entry]] = {}
        for entry in self.entries:
            if entry.status == "ok" and not entry.settings.analyses and len(self.models) > 1:
                alike.setdefault((entry.position, entry.step), []).append(entry)
        firsts: dict[int, Entry] = {}
        for entries in alike.values():
            said = [
                (entry.findings, entry.settings.present(entry.result, self.pages[entry.model])) for entry in entries
            ]
            if len({entry.model for entry in entries}) == len(entries) > 1 and all(each == said[0] for each in said):
                firsts |= {id(entry): entries[0] for entry in entries}
        return firsts

    def is_shared(self, entry: Entry) -> bool:
        return id(entry) in self._firsts

    def first_of(self, entry: Entry) -> Entry:
        """The entry whose section stands for this one's."""
        return self._firsts.get(id(entry), entry)

    def by_model(self, items: Mapping[str, Sequence[T]]) -> dict[T, list[str]]:
        """Each distinct item, with the models that have it."""
        models: dict[T, list[str]] = {}
        for model, of_model in items.items():
            for item in dict.fromkeys(of_model):
                models.setdefault(item, []).append(model)
        return models

    def credited(self, sentence: str, models: Sequence[str]) -> str:
        """A sentence that holds for only some of the models names them."""
        if len(models) == len(self.models) or (self.exposure and list(models) == self.models[-1:]):
            return sentence
        names = listed(f"“{model}”" for model in models)
        return f"{sentence[:-1]} ({'models' if len(models) > 1 else 'model'} {names})."

    def done(self, model: str) -> Iterator[Entry]:
        return (entry for entry in self.entries if entry.model == model and entry.status == "ok")

    def figures(self, model: str) -> dict[str, str]:
        page = self.pages[model]
        return dict(pair for entry in self.done(model) for pair in entry.settings.figures(entry.result, page))

    @cached_property
    def _anchors(self) -> dict[int, str]:
        anchors: dict[int, str] = {}
        for entry in self.entries:
            anchor = self.prefix + entry.step.replace("_", "-")
            if len(self.models) > 1:
                anchor += f"-{self.models.index(entry.model) + 1}"
            anchors[id(entry)] = anchor if anchor not in anchors.values() else f"{anchor}-again-{len(anchors)}"
        return anchors

    def anchor(self, entry: Entry) -> str:
        return self._anchors[id(self.first_of(entry))]

    def quote(self, name: str, model: str | None = None) -> str:
        """A result as text. `name | 1` gives one decimal, and `name | percent` a percentage."""
        path, form = found.groups() if (found := re.fullmatch(r"(.*?)\s*\|\s*(\w+)", name)) else (name, "")
        metric = Metric.parse(path, self.models)
        same_step = [entry for entry in self.entries if entry.step == metric.step]
        of_model = [entry for entry in same_step if entry.model == (metric.model or model)]
        entry = next(iter(of_model if of_model or metric.model else same_step), None)
        place = metric.find(entry.result) if entry and entry.status == "ok" else None
        is_installed = metric.step in STEPS or not same_step  # a plug-in's stored results can outlive it
        if not place and is_installed and not self.segment and (not entry or entry.status == "ok"):
            raise InputError(
                f"No result is called {path!r}, so it cannot be quoted. Look in results.json for its name."
            )
        value, field = (getattr(*place), place[1]) if place else (math.nan, "")
        if not isinstance(value, int | float):
            return numbers.MISSING if value is None else str(value)
        if form not in ("", "percent") and not (form.isdecimal() and int(form) < 16):
            raise InputError(f"In {{{{ {name} }}}}, what follows | must be a number of decimals, or `percent`.")
        if field.endswith("p_value"):  # it has rules of its own, which no format may break
            return self.numbers.p(value)
        if form == "percent":
            return numbers.percent(value)
        if isinstance(value, int):
            return numbers.count(value)
        is_ratio = "odds_ratio" in metric.path or field in ("risk_ratio", "observed_expected")
        usual = self.numbers.ratio(value) if is_ratio else self.numbers.estimate(value)
        hides_direction = form and round(value, int(form)) == int(is_ratio) != value
        return numbers.fixed(value, int(form)) if form and not hides_direction else usual
