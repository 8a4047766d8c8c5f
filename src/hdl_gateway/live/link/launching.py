"""Starting a host that is absent: once, however many calls are waiting for it."""

import asyncio

from hdl_gateway.live.link.hosts import Host


class Launcher:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.task: asyncio.Task[None] | None = None
        self._notice = ""

    @property
    def is_launching(self) -> bool:
        return self.task is not None and not self.task.done()

    @property
    def can_launch(self) -> bool:
        return self.is_launching or self.host.can_start

    def begin(self) -> None:
        if not self.is_launching:
            self.task = asyncio.create_task(self._launch())

    async def wait(self) -> None:
        """A caller that gives up does not end the launch."""
        if self.task:
            await asyncio.shield(self.task)

    def take_notice(self) -> str:
        notice, self._notice = self._notice, ""
        return notice

    async def _launch(self) -> None:
        self._notice = await self.host.start()
