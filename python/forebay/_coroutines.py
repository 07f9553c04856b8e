"""Runs users' coroutines, on one event loop that has a thread of its own."""

import asyncio
import functools
import threading
from collections.abc import Awaitable, Callable

_starting = threading.Lock()


@functools.cache
def _event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="forebay-asyncio", daemon=True).start()
    return loop


def waited_for(function: Callable[..., Awaitable[object]]) -> Callable[..., object]:
    """A function that calls `function` on the event loop, and waits for its result."""
    if not callable(function):
        raise TypeError(f"argument `function`: a `{type(function).__name__}` is not callable")

    async def outcome(arguments: tuple[object, ...]) -> tuple[object, BaseException | None]:
        try:
            return await function(*arguments), None
        # A `SystemExit` would otherwise stop the loop, and leave every other call waiting.
        except BaseException as error:
            return None, error

    def wait(*arguments: object) -> object:
        # The loop starts no earlier than forebay's own threads, so that a fork is safe until then.
        with _starting:
            loop = _event_loop()
        result, error = asyncio.run_coroutine_threadsafe(outcome(arguments), loop).result()
        if error is not None:
            raise error
        return result

    return wait
