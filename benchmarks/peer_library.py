"""Prints one library's decisions a second. `peer.py` runs it in that library's environment."""

import asyncio
import sys
import time

AT_ONCE = 32


def moot():
    from moot import Council

    council = Council()

    async def decide(question):
        result = await council.avote(question)
        assert result.tally["approve"] == 7 and result.audit_hash

    return decide


def peer():
    from conclave import Council

    council = Council(models=[f"mock/m{n}" for n in range(1, 8)])

    async def decide(question):
        result = await council.vote(question, ["approve", "reject"])
        assert result.vote.tally == {"A": 7}

    return decide


async def rate(decide, count):
    numbers = iter(range(count))

    async def client():
        for number in numbers:
            await decide(f"Take nightly backups of database {number} of {count}?")

    started = time.perf_counter()
    await asyncio.gather(*(client() for _ in range(AT_ONCE)))
    return count / (time.perf_counter() - started)


async def main(tool, count):
    decide = {"moot": moot, "peer": peer}[tool]()
    await rate(decide, AT_ONCE)
    print(await rate(decide, count))


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
