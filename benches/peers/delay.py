"""`delay.py PORT TO_PORT MS`: a loopback proxy that holds each request back."""

import asyncio
import contextlib
import sys
from typing import Any

import uvloop


class Reply(asyncio.Protocol):
    def __init__(self, client: asyncio.Transport) -> None:
        self.client = client

    def data_received(self, data: bytes) -> None:
        if not self.client.is_closing():
            self.client.write(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.client.close()


async def delay(port: int, to_port: int, seconds: float) -> None:
    """Bytes towards the server wait. Replies and new connections do not."""
    loop = asyncio.get_running_loop()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client: Any = writer.transport
        server, _ = await loop.create_connection(lambda: Reply(client), "127.0.0.1", to_port)
        with contextlib.closing(server), contextlib.suppress(ConnectionError, RuntimeError):
            while data := await reader.read(1 << 16):
                await asyncio.sleep(seconds)
                server.write(data)

    await (await asyncio.start_server(serve, "127.0.0.1", port, backlog=1024)).serve_forever()


if __name__ == "__main__":
    uvloop.run(delay(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]) / 1000))
