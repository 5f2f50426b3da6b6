"""The HTTP API's deliberations and records."""

from support.model_server import ballot


def test_a_vote_is_asked_read_and_reviewed(service, server):
    served = service()
    server.script = lambda call: ballot("concern")
    asker, reviewer = served.user("ci"), served.user("rev", "review")
    record = asker.post("/v1/council/vote", json={"question": "Ship it?"}).json()
    assert (record["status"], record["actor"]) == ("needs_review", "ci")
    path = f"/v1/deliberations/{record['id']}"
    assert asker.get(path).json() == record
    assert asker.post(f"{path}/review", json={"decision": "approve"}).status_code == 403
    reviewer.post(f"{path}/review", json={"decision": "approve", "note": "Fine."})
    assert asker.get(path).json()["effective_status"] == "approved"
