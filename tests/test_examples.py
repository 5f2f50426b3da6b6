"""The programs in examples/ run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_function_seats():
    script = ROOT / "examples/function_seats.py"
    out = subprocess.check_output([sys.executable, script], text=True)
    assert out.startswith("Needs review: 2 approve, 1 reject.")


@pytest.mark.parametrize(("line", "code"), [("SELECT 1;", 0), ("DROP TABLE users;", 1)])
def test_the_pull_request_gate(server, line, code):
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)

    git("init")
    git("commit", "--allow-empty", "-m", "Start")
    Path("change.sql").write_text(line)
    git("add", "change.sql")
    git("commit", "-m", "Change")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "MOOT_MODEL": "ollama:m",
        "OLLAMA_BASE_URL": server.url,
    }
    done = subprocess.run([ROOT / "examples/gate/judge.sh", "HEAD~"], env=environment)
    assert (done.returncode, len(server.calls)) == (code, 0 if code else 3)
