"""Reads a model's untidy reply into the one answer that it states, or says why there is none."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from moot.models.prompt import Form, read_text
from moot.records.text import clean

T = TypeVar("T")
Fields = dict[str, Any]

MAX_OBJECTS = 200
MAX_REPAIR_CHARS = 50_000

_THINK = r"(?:think|thinking|thought|reasoning)"
_THINK_TAG = re.compile(rf"<(/?){_THINK}>|\[(/?)THINK\]", re.IGNORECASE)
_THINK_END = re.compile(rf"</{_THINK}>|\[/THINK\]", re.IGNORECASE)
_LANDMARK = re.compile(rf"""{_THINK_TAG.pattern}|\{{(?=\s*(?:["'“/]|\w+\s*:))""", re.IGNORECASE)
_STRING = r'"(?:[^"\\]|\\.)*+"'
_STRING_OR_BRACE = re.compile(rf"{_STRING}|[{{}}]", re.DOTALL)
_SCALAR = rf"""{_STRING}|'[^'\n]*+'|-?\d[\d.]*+(?=\s*[}}\n]|,\s*["}}])"""


@dataclass(frozen=True)
class Unreadable:
    why: str


class Material:
    """The text under judgement. A reply that copies an object out of it has not answered."""

    def __init__(self, text: str = "") -> None:
        self._text = text

    @cached_property
    def _squashed(self) -> str:
        """Only the words, so that layout, escapes and a diff's margin make no difference."""
        return _squash(self._text)

    def holds(self, fields: Fields, decisive: tuple[str, ...]) -> bool:
        if "{" not in self._text:
            return False
        stated = [name for name in (*decisive, "reasoning") if read_text(fields.get(name))]
        return bool(stated) and all(
            _squash(name + read_text(fields[name])) in self._squashed for name in stated
        )


def read_reply(reply: str, form: Form[T], material: Material) -> T | Unreadable:
    try:
        return _read(reply, form, material)
    except (ValueError, OverflowError) as error:
        return Unreadable(str(error))
    except RecursionError:
        return Unreadable("it is nested too deeply")


def _read(reply: str, form: Form[T], material: Material) -> T:
    objects, prose = _scan(reply, form.decisive)
    whole = [fields for fields in map(_unwrap, objects) if set(form.decisive) <= fields.keys()]
    stray = [{name: value} for name in form.decisive for value in _values(name, prose)]
    own = [fields for fields in whole if not material.holds(fields, form.decisive)]
    stray = [fields for fields in stray if not material.holds(fields, form.decisive)]
    for name in form.decisive:
        _require_agreement(name, [fields[name] for fields in own + stray if name in fields])
    if own:
        return form.parse(_storable(_merge(own)))
    if form.loose and stray:
        return form.parse(_storable({"reasoning": _loose_reasoning(prose), **stray[-1]}))
    if whole:
        raise ValueError("it only repeats an object from the material")
    raise ValueError(f"it holds no complete JSON object with {', '.join(form.decisive)}")


def _scan(reply: str, decisive: tuple[str, ...]) -> tuple[list[Fields], str]:
    """Split what lies outside think blocks into its objects and the rest."""
    objects: list[Fields] = []
    prose: list[str] = []
    at = 0
    for _ in range(MAX_OBJECTS):
        mark = _LANDMARK.search(reply, at)
        if mark is None:
            return objects, "".join([*prose, reply[at:]])
        prose.append(reply[at : mark.start()])
        if mark[0] == "{":
            fields, at = _object_at(reply, mark.start(), decisive)
            if fields is None:
                prose.append(reply[mark.start() : at])
            else:
                objects.append(fields)
        elif "/" in mark[0]:  # The opening tag was in the chat template: all so far was thought.
            objects, prose, at = [], [], mark.end()
        else:
            end = _THINK_END.search(reply, mark.end())
            at = end.end() if end else len(reply)
    raise ValueError("it holds too many objects")


def _object_at(reply: str, start: int, decisive: tuple[str, ...]) -> tuple[Fields | None, int]:
    """The object that opens at `start`, if it is complete, and where to read on."""

    def build(pairs: list[tuple[str, Any]]) -> Fields:
        for name in decisive:
            _require_agreement(name, [value for key, value in pairs if _key(key) == name])
        return dict(pairs)

    try:
        found, end = json.JSONDecoder(strict=False, object_pairs_hook=build).raw_decode(
            reply, start
        )
    except json.JSONDecodeError:
        pass
    else:
        return found, end
    tag = _THINK_TAG.search(reply, start)
    limit = tag.start() if tag else len(reply)
    depth = 0
    for token in _STRING_OR_BRACE.finditer(reply, start, min(limit, start + MAX_REPAIR_CHARS)):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return _repair(reply[start : token.end()], decisive), token.end()
    return None, limit


def _repair(text: str, decisive: tuple[str, ...]) -> Fields | None:
    """Repair is guesswork, so it stands only where the text spells out the same answer."""
    import json_repair

    try:
        found = json_repair.loads(text, skip_json_loads=True)
    except Exception:  # It promises nothing about what it raises.
        return None
    if not isinstance(found, dict):
        return None
    fields = _unwrap(found)
    for name in decisive:
        if name in fields and not isinstance(fields[name], list | dict):
            spelled = list(_values(name, text, bare_key=True))
            if {_comparable(value) for value in spelled} != {_comparable(fields[name])}:
                return None
    return found


def _values(name: str, text: str, *, bare_key: bool = False) -> Iterator[Any]:
    """Each complete `"name": value` in the text."""
    quote = "[\"']?" if bare_key else "[\"']"
    pattern = rf"(?<![\w\\]){quote}{re.escape(name)}{quote}\s*:\s*({_SCALAR})(?!\w)"
    for match in re.finditer(pattern, text, re.IGNORECASE | re.DOTALL):
        try:
            yield json.loads(match[1], strict=False)
        except ValueError:
            yield match[1].strip("\"'")


def _loose_reasoning(prose: str) -> str:
    text = re.sub(r'^.*?"reasoning"\s*:\s*"', "", prose, count=1, flags=re.DOTALL)
    return re.split(r'"\w+"\s*:', text)[0].strip('", \n`')


def _unwrap(found: Fields) -> Fields:
    """Lower the keys, and open a wrapper such as {"ballot": {...}}."""
    fields = {_key(key): value for key, value in found.items()}
    if len(fields) == 1 and isinstance(inner := next(iter(fields.values())), dict):
        opened = {_key(key): value for key, value in inner.items()}
        if "reasoning" in opened:
            return opened
    return fields


def _merge(copies: list[Fields]) -> Fields:
    """Of objects that agree the last stands, but none of their flags is lost."""
    merged: Fields = {}
    for fields in copies:
        for name, value in fields.items():
            earlier = merged.get(name)
            if isinstance(earlier, list) and isinstance(value, list):
                value = earlier + [item for item in value if item not in earlier]
            merged[name] = value
    return merged


def _require_agreement(name: str, values: list[Any]) -> None:
    if len({_comparable(value) for value in values}) > 1:
        raise ValueError(f"it gives more than one {name}")


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {clean(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_storable(item) for item in value]
    return clean(value) if isinstance(value, str) else value


def _key(key: object) -> str:
    return re.sub(r"[\s-]+", "_", str(key).strip().lower())


def _comparable(value: object) -> str:
    return read_text(value).casefold()


def _squash(text: str) -> str:
    return re.sub(r"\\[nrt]|[\W_]", "", text).casefold()
