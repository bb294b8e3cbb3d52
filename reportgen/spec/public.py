"""A spec as a report may show it: with no credentials and no local paths."""

import json
from functools import lru_cache
from typing import Any

from reportgen.data.addresses import public_name
from reportgen.spec.parameters import Parameters, last_part
from reportgen.spec.paths import is_path, texts_in


def public(written: dict[str, Any], params: Parameters) -> dict[str, Any]:
    shown = Parameters(params.shown, params.shown).fill(written, (), [])
    shown.pop("for_each", None)  # a run is described by its own parameters
    if params.shown:
        shown["params"] = dict(params.shown)
    for key, holder, name in texts_in(shown):
        if is_path(key):
            holder[name] = last_part(holder[name])
        elif key == ("data", "url"):
            holder[name] = public_name(params.fill(written["data"]["url"], key, []))
    return shown


@lru_cache(maxsize=1)  # each segment's page shows the same
def as_yaml(as_json: str) -> str:
    import yaml

    class Plain(yaml.SafeDumper):
        yaml_implicit_resolvers: dict = {}  # every value is text, so none needs quotes to keep it so

    Plain.add_representer(
        str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)
    )
    return yaml.dump(
        json.loads(as_json), Dumper=Plain, allow_unicode=True, sort_keys=False, default_flow_style=None, width=90
    )
