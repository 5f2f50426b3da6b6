"""Every call of one deliberation. A prompt's part is shown once, and then by its number."""

from typing import Any

from moot.cli.render.screen import Screen


def draw(screen: Screen, transcript: dict[str, Any]) -> None:
    numbers: dict[str, int] = {}
    if not transcript["calls"]:
        screen.line("No model was called.")
    for call in transcript["calls"]:
        screen.heading(f"{call.specialist} ({call.model}), {call.stage}, {call.latency_ms} ms")
        for part in call.prompt:
            seen = part in numbers
            number = numbers.setdefault(part, len(numbers) + 1)
            screen.line((f"Prompt part {number}" + (", as above" if seen else ""), "dim"), indent=2)
            if not seen:
                screen.line(part, indent=4)
        screen.line(("Error" if call.reply is None else "Reply", "dim"), indent=2)
        screen.line(call.reply or call.error or "", indent=4)
