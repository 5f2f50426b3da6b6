"""The `moot` command. It parses, calls `Council` and renders; help imports none of the rest."""

from moot.cli.app import main

__all__ = ["main"]
