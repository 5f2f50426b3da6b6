"""Lets a text start with a dash, as a list, a diff or a negative number does."""

import re
from typing import Any

from typer.core import TyperCommand, TyperOption

_NOT_AN_OPTION = re.compile(r"-\.?\d|-+\s")


class TextCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = [param for param in self.params if isinstance(param, TyperOption)]
        take_a_value = {flag for option in options if not option.is_flag for flag in option.opts}
        end = args.index("--") if "--" in args else len(args)
        for at, argument in enumerate(args[:end]):
            if _NOT_AN_OPTION.match(argument) and not (at and args[at - 1] in take_a_value):
                args[at] = f" {argument}"  # The parser lets this by, and texts are stripped later.
        return super().parse_args(ctx, args)
