"""How `--help` is laid out: commands under headings, and arguments without Python's types."""

from typing import Any

from typer.core import TyperArgument, TyperGroup

from moot.cli.arguments import TextCommand

_WHOLE_SENTENCE = 200


class Command(TextCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [param for param in self.params if isinstance(param, TyperArgument)]
        names = [_name(each) if each.required else f"[{_name(each)}]" for each in arguments]
        return [*names, "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for param in self.get_params(ctx):
            if isinstance(param, TyperArgument):
                sections["Arguments"].append((_name(param), param.help or ""))
            elif row := param.get_help_record(ctx):
                sections["Options"].append(row)
        _write(sections, formatter)


class Group(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        width = max(map(len, self.commands))
        for name, command in self.commands.items():
            heading = getattr(command, "rich_help_panel", None) or "Commands"
            row = name.ljust(width), command.get_short_help_str(_WHOLE_SENTENCE)
            sections.setdefault(heading, []).append(row)
        _write(sections, formatter)


def _name(argument: TyperArgument) -> str:
    return argument.metavar or (argument.name or "").upper()


def _write(sections: dict[str, list[tuple[str, str]]], formatter: Any) -> None:
    for heading, rows in sections.items():
        if rows:
            with formatter.section(heading):
                formatter.write_dl(rows)
