"""Moot beside conclave-cli, on one scripted server, in interleaved runs: python benchmarks/peer.py

The peer is installed from PyPI into a scratch environment. Both tools have seven seats and their
default settings, and Moot records every vote.
"""

import argparse
import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import moot

HERE = Path(__file__).resolve().parent
PEER = "conclave-cli==1.3.0"
QUESTION = "Take encrypted nightly backups and test a restore every month?"
MOOT = Path(sys.executable).with_name("moot")
DECISIONS = 320


class Bench:
    def __init__(self, scratch, port, peer):
        self.scratch, self.port, self.peer = scratch, port, peer

    def environment(self, tool, seconds):
        """A home of the tool's own, with settings for seats that take this long."""
        home = self.scratch / f"{tool}-{seconds}"
        url = f"http://127.0.0.1:{self.port}/{tool}/{seconds}"
        seats = ", ".join(f"mock/m{n}" for n in range(1, 8))
        (home / ".conclave").mkdir(parents=True, exist_ok=True)
        (home / ".conclave/config.yml").write_text(
            f'endpoints: {{mock: {{completions_url: "{url}/chat/completions", env_var: KEY}}}}\n'
            f"synthesizer: mock/chair\ncouncils: {{default: [{seats}]}}\n"
        )
        (home / "moot.toml").write_text(
            f'model = "mock:m"\n[providers.mock]\nbase_url = "{url}"\napi_key_env = "KEY"\n'
        )
        own = {"HOME": home, "MOOT_HOME": home, "MOOT_CONFIG": home / "moot.toml"}
        return own | {"PATH": os.environ["PATH"], "KEY": "not-a-real-key"}

    def run(self, tool, seconds, *command):
        environment = self.environment(tool, seconds)
        return subprocess.check_output(command, env=environment, text=True, stderr=subprocess.PIPE)

    def command(self, tool):
        choices = ["--mode", "vote", "--choices", "approve,reject"]
        peer = [self.peer / "bin/conclave", "ask", QUESTION, *choices]
        started = time.perf_counter()
        said = self.run(tool, 1, *([MOOT, "vote", QUESTION] if tool == "moot" else peer))
        assert "approve" in said
        return time.perf_counter() - started

    def library(self, tool):
        python = sys.executable if tool == "moot" else self.peer / "bin/python"
        return float(self.run(tool, 0, python, HERE / "peer_library.py", tool, str(DECISIONS)))

    def served(self, runs):
        made = self.run("moot", 1, MOOT, "token", "create", "bench", "--role", "ask", "--json")
        headers = {
            "Authorization": f"Bearer {json.loads(made)['token']}",
            "Content-Type": "application/json",
        }
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        serve = [MOOT, "serve", "--port", str(port)]
        with running(serve, env=self.environment("moot", 1), stderr=subprocess.DEVNULL):
            connection = connected(port)
            for _ in range(runs):
                started = time.perf_counter()
                body = json.dumps({"question": QUESTION})
                connection.request("POST", "/v1/council/vote", body, headers)
                assert json.load(connection.getresponse())["status"] == "approved"
                yield time.perf_counter() - started


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def connected(port):
    for _ in range(600):
        with suppress(ConnectionError):
            connection = http.client.HTTPConnection("127.0.0.1", port)
            connection.request("GET", "/healthz")
            connection.getresponse().read()
            return connection
        time.sleep(0.1)
    raise SystemExit("moot serve did not start.")


def compare(title, measure, runs):
    """Each goes first in half of the pairs. The first pair only warms the caches."""
    orders = [("moot", "peer"), ("peer", "moot")]
    pairs = [{tool: measure(tool) for tool in orders[n % 2]} for n in range(runs + 1)][1:]
    ours, theirs = (median(pair[tool] for pair in pairs) for tool in orders[0])
    ratios = [pair["moot"] / pair["peer"] for pair in pairs]
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"{title}: Moot {ours:.2f}, peer {theirs:.2f}, ratio {median(ratios):.2f} ({spread})")


def install(peer):
    if not (peer / "bin/conclave").exists():
        subprocess.run([sys.executable, "-m", "venv", peer], check=True)
        subprocess.run([peer / "bin/pip", "install", "--quiet", PEER], check=True)
    # Neither tool should be timed while it compiles.
    subprocess.run([sys.executable, "-m", "compileall", "-q", peer, *moot.__path__], check=False)
    return peer.resolve()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--peer", type=Path, help="Keep the peer's environment here, for reuse.")
    options = parser.parse_args()
    seats = [sys.executable, HERE / "scripted_seats.py"]
    with tempfile.TemporaryDirectory() as scratch, running(seats) as server:
        peer = install(options.peer or Path(scratch, "peer"))
        bench = Bench(Path(scratch), int(server.stdout.readline()), peer)
        compare("Seconds for the command, seats of 1 s", bench.command, options.runs)
        compare("Decisions a second, 32 at once", bench.library, options.runs)
        seconds = list(bench.served(options.runs))
        print(f"Seconds for a vote in a server: {median(seconds):.3f}, at most {max(seconds):.3f}")
