"""A scripted model that gives a sound answer at every stage of every protocol."""

import itertools

_STEPS = ["Copy rows", "Replicate, then switch", "Restore a snapshot", "Write twice", "Rent it"]
_steps = itertools.cycle(_STEPS)


def agreeable(call):
    """Approves, picks the first choice, and fills the other fields as their schema allows."""
    fields = call.schema["properties"]
    reply = _filled(call.schema)
    if "points" in fields:
        reply["points"] = _for_the_first_plan(call, list(reply["points"]))
    if "steps" in fields:
        reply["steps"] = [next(_steps)]
    if "F" in fields:
        patterns = ["false urgency"]
        reply |= {"T": 0.8, "I": 0.1, "F": 0.1}
        reply |= {"patterns_observed": patterns, "consensus_patterns": patterns}
    if "resolution" in fields:
        reply |= {"resolution": "agent1_correct", "action": "use_agent1"}
    if "concern_flags" in fields:
        reply["concern_flags"] = []
    return reply


def _for_the_first_plan(call, labels):
    """Each seat sees the plans in its own order, so they can agree only on a plan's text."""
    places = sorted((call.prompt.find(step), step) for step in _STEPS if step in call.prompt)
    shown = [step for _, step in places]
    return dict.fromkeys(labels, 0) | {labels[shown.index(min(shown)) if shown else 0]: 100}


def _filled(schema):
    if "enum" in schema:
        return schema["enum"][0]
    kind = schema.get("type", ["null"])
    if kind == "object":
        return {name: _filled(field) for name, field in schema["properties"].items()}
    if kind == "array":
        return [_filled(schema["items"])]
    if isinstance(kind, list):
        return None
    return {"string": "It is sound.", "number": 0.9, "integer": 1, "boolean": True}[kind]
