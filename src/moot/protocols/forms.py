"""The shapes of reply that protocols share."""

from typing import Any

from moot.models.prompt import Form, read_text


def text_form(name: str) -> Form[str]:
    """A reply whose one field is a piece of prose."""

    def parse(fields: dict[str, Any]) -> str:
        if text := read_text(fields[name] or None):
            return text
        raise ValueError(f"its {name} is empty")

    return Form(
        name=name,
        fields={name: {"type": "string"}},
        decisive=(name,),
        parse=parse,
        summary=lambda text: "written",
        max_tokens=2048,
    )
