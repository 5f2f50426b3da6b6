"""Scripted replies for Fire Circles."""

import json
import re


def said(f, seen=(), held=(), i=0.1, reasoning="It was weighed."):
    patterns = {"patterns_observed": list(seen), "consensus_patterns": list(held)}
    return {"reasoning": reasoning, "T": 0.5, "I": i, "F": f, **patterns}


def round_of(prompt):
    return int(re.search(r"^Round (\d) of", prompt, re.MULTILINE)[1])


def caller(script, prompts=None):
    """An `llm_caller` from each model's replies, round by round. None raises; the last repeats."""

    async def call(model, prompt):
        number = round_of(prompt)
        if prompts is not None:
            prompts[model, number] = prompt
        reply = script[model][min(number, len(script[model])) - 1]
        if reply is None:
            raise ConnectionError("down")
        return json.dumps(reply)

    return call


# Model b is lost in round 2, while it has the empty chair. In round 3 the chair is a, c, d's third.
WORKED = {
    "a": [said(0.2), said(0.4, ["False Urgency"]), said(0.5, held=["falseUrgency", "guilt"])],
    "b": [said(1.0, ["flattery"]), None],
    "c": [said(0.4), said(0.7, ["false-urgency", "guilt"]), said(0.6, held=["false_urgency"])],
    "d": [
        said(0.4),
        said(0.4),
        said(0.4, ["hidden cost"], ["guilt", "hidden cost", "FALSE URGENCY"]),
    ],
}
