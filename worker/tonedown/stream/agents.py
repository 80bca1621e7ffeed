"""The Faust agent of a process: there is one for the classify role, one for the rewrite role, and one for the desk.

Faust runs the agent and hands it micro-batches through a channel. aiokafka does all of the reading, writing and
committing (`read.py` and `deliver.py`), because Faust's own Kafka transport can lose posts: see docs/architecture.md.
"""

import asyncio
import contextlib
import logging
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable

import faust

from tonedown.stream.read import Batch


class _App(faust.App):
    logger = logging.getLogger("faust")

    class BootStrategy(faust.app.BootStrategy):
        enable_kafka = enable_web = enable_sensors = False

    async def on_started(self) -> None:
        """Open the channels. Faust would do that after recovering its tables, and there are none."""
        self.flow_control.resume()


@contextlib.asynccontextmanager
async def running_agent(
    name: str, group: str, submit: Callable[[Batch], Awaitable[None]], failed: asyncio.Future[None]
) -> AsyncIterator[faust.ChannelT[Batch]]:
    """Start the agent, and yield the channel that it reads. If the agent raises, `failed` gets the exception."""

    async def agent(batches: faust.StreamT[Batch]) -> None:
        try:
            async for batch in batches:
                await submit(batch)
        except Exception as error:  # Faust would restart the agent and go on, without this batch
            failed.set_exception(error)
            await asyncio.Future()

    with tempfile.TemporaryDirectory() as folder:
        app = _App(group, datadir=folder, web_enabled=False)
        channel = app.channel(maxsize=1)
        app.agent(channel, name=name)(agent)
        await app.start()
        try:
            yield channel
        finally:
            await app.stop()
