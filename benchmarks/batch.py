"""A large batch against a scripted server: peak memory, and how full the provider's slots stay.

Usage: benchmarks/batch.py [ROWS [SECONDS_PER_CALL [WORKERS]]]

With WORKERS the batch is distributed to that many, each with its own slots.
"""

import asyncio
import json
import os
import resource
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from aiohttp import web

ROWS = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000
DELAY = float(sys.argv[2]) if len(sys.argv) > 2 else 0.0
WORKERS = int(sys.argv[3]) if len(sys.argv) > 3 else 0
SLOTS = 64
BALLOT = {"reasoning": "Fine.", "position": "approve", "confidence": 0.9, "concern_flags": []}
REPLY = {"choices": [{"message": {"content": json.dumps(BALLOT)}, "finish_reason": "stop"}]}


async def main(folder: Path) -> None:
    spans = []

    async def answer(request):
        began = time.monotonic()
        await request.read()
        await asyncio.sleep(DELAY)
        spans.append((began, time.monotonic()))
        return web.json_response(REPLY)

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    server = web.AppRunner(app)
    await server.setup()
    await web.TCPSite(server, "127.0.0.1", 0).start()
    (folder / "moot.toml").write_text(
        f'model = "lab:m"\n[providers.lab]\nmax_concurrency = {SLOTS}\n'
        f'base_url = "http://127.0.0.1:{server.addresses[0][1]}/v1"\n'
        '[[seats]]\nname = "A"\n[[seats]]\nname = "B"\n'
    )
    rows = (f"Item {n}. {'Some words to judge. ' * 10}\n" for n in range(ROWS))
    (folder / "in.csv").write_text("question\n" + "".join(rows))
    own = {"MOOT_HOME": str(folder), "MOOT_CONFIG": str(folder / "moot.toml")}
    moot = partial(
        asyncio.create_subprocess_exec,
        sys.executable,
        "-m",
        "moot",
        cwd=folder,
        env=os.environ | own,
    )
    workers = [await moot("worker") for _ in range(WORKERS)]
    child = await moot("batch", "in.csv", "--out", "out.csv", *["--distributed"] * bool(WORKERS))
    await child.wait()
    for worker in workers:
        worker.terminate()
        await worker.wait()
    await server.cleanup()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = spans[-1][1] - spans[0][0]
    print(f"{len(spans):,} calls in {seconds:.0f} s; peak {used.ru_maxrss / 1024:.0f} MB")
    print(f"{(used.ru_utime + used.ru_stime) / ROWS * 1000:.1f} ms of CPU a row")
    if DELAY:
        busy = sum(end - began for began, end in spans) / seconds
        print(f"slots {busy / SLOTS / (WORKERS or 1):.0%} full")


with tempfile.TemporaryDirectory() as scratch:
    asyncio.run(main(Path(scratch)))
