"""The loopback model server that `peer.py` starts. It prints its port.

A path is /TOOL/SECONDS/…: whose reply to give, and how long to take. The HTTP is written by hand so
that the server uses as little as it can of the cores that the tools share with it.
"""

import asyncio
import json
import re

BALLOT = {
    "reasoning": "The change is small and reversible, and a monthly restore shows that it works.",
    "position": "approve",
    "confidence": 0.9,
    "concern_flags": [],
}


def response(content):
    message = {"role": "assistant", "content": content}
    usage = {"prompt_tokens": 300, "completion_tokens": 40, "total_tokens": 340}
    body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage})
    head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


RESPONSES = {b"moot": response(json.dumps(BALLOT)), b"peer": response("A")}
HEAD = re.compile(rb"POST /(\w+)/([\d.]+)/.*?content-length: *(\d+).*?\r\n\r\n", re.I | re.S)


class Seats(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.received = transport, b""

    def data_received(self, data):
        self.received += data
        head = HEAD.match(self.received)
        if head and len(self.received) >= head.end() + int(head[3]):
            self.received = b""
            loop = asyncio.get_running_loop()
            loop.call_later(float(head[2]), self.transport.write, RESPONSES[head[1]])


async def main():
    server = await asyncio.get_running_loop().create_server(Seats, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
