"""A host's side of the gateway, embedded or remote."""

import atexit
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from ._approver import Approver
from ._config import APPROVER_KEY, HOST_KEY, write_config, write_definitions
from ._errors import ApiError, Error, StartError
from ._function import Function
from ._http import TIMEOUT_SECONDS, Link, Place, Secret, given, segment
from ._process import Process, find_binary
from ._task import Grants, Host, Task, View, present
from ._threads import awaitable, on_thread
from ._tool import AnyTool, functions_of


class Gateway:
    """Opens tasks. One serves a whole application, from any thread or event loop."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.url = host.link.url

    def __repr__(self) -> str:
        return f"<remit.{type(self).__name__} at {self.url}>"

    def open_task(
        self,
        user: str,
        tenant: str,
        request: str | None = None,
        *,
        view: View = "partial",
        grants: Grants = (),
        attributes: Mapping[str, Any] | None = None,
        named: list[dict[str, str]] | None = None,
        members: list[str] | None = None,
        project: str | None = None,
        expires_in: str | None = None,
    ) -> Task:
        """`request` is only what the signed-in user typed.

        The view is `complete` if all that the model reads passes through the task.
        """
        if isinstance(grants, Mapping):
            grants = [{"tool": tool, "max": count} for tool, count in grants.items()]
        task = present(
            user=user,
            tenant=tenant,
            request=request,
            view=view,
            grants=[dict(grant) for grant in grants],
            attributes=attributes and dict(attributes),
            named=named,
            members=members,
            project=project,
            expires_in=expires_in,
        )
        opened = self._host.post("/v1/tasks", task)
        return Task(self._host, opened["id"], opened["token"])

    def resume_task(self, task_id: str) -> Task:
        """Takes up an open task with a new token, as in another process or after a restart."""
        renewed = self._host.post(f"/v1/tasks/{segment(task_id)}/tokens")
        return Task(self._host, task_id, renewed["token"])

    aopen_task = awaitable(open_task)
    aresume_task = awaitable(resume_task)

    def close(self) -> None:
        self._host.link.close()

    async def aclose(self) -> None:
        await on_thread(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


class EmbeddedGateway(Gateway):
    """Runs until it is closed or this process ends."""

    def __init__(self, host: Host, approver: Approver, process: Process) -> None:
        super().__init__(host)
        self.approver = approver
        self.pid = process.pid
        self._process = process
        host.link.ended = approver._link.ended = process.ended
        atexit.register(self.close)

    def close(self) -> None:
        atexit.unregister(self.close)
        super().close()
        self.approver.close()
        self._process.stop()


def connect(
    url: str | None = None,
    key: str | None = None,
    *,
    tools: Iterable[AnyTool] = (),
    exported: bool = False,
    ca: Place | None = None,
    timeout: float = TIMEOUT_SECONDS,
) -> Gateway:
    """Reaches a running gateway as a host, by default at REMIT_URL with REMIT_HOST_KEY."""
    functions = functions_of(tools)
    _refuse_idle_contracts(functions, exported)
    link = Link(given(url, "url", "REMIT_URL"), ca, timeout)
    return Gateway(Host(link, Secret(given(key, "key", HOST_KEY)), functions))


def start(
    config: Place | None = None,
    *,
    tools: Iterable[AnyTool] = (),
    policy: str | None = None,
    settings: Mapping[str, Any] | None = None,
    upstream: str = "app",
    exported: bool = False,
    data_dir: Place | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = TIMEOUT_SECONDS,
) -> EmbeddedGateway:
    """Starts a gateway on loopback, with fresh keys.

    It is configured by the file `config`, or else by the tools' contracts, the Cedar text `policy`
    and `settings`, which is the rest of remit.toml as a dictionary.
    """
    tools = list(tools)
    functions = functions_of(tools)
    if config is not None:
        _refuse_idle_contracts(functions, exported)
        if policy is not None or settings is not None:
            raise Error("`policy` and `settings` stand in for `config`; put them in that file")
    command: list[Place] = [find_binary(), "serve"]
    if data_dir is not None:
        command += ["--data-dir", data_dir]

    folder = Path(tempfile.mkdtemp(prefix="remit-"))
    try:
        if config is None:
            config = write_config(
                folder, tools, policy=policy, settings=settings, upstream=upstream
            )
        definitions = write_definitions(folder, functions.values())
    except BaseException:
        shutil.rmtree(folder)
        raise

    keys = {name: secrets.token_hex(32) for name in (HOST_KEY, APPROVER_KEY)}
    variables = {**os.environ, **keys, "REMIT_TOOLS": str(definitions), **(env or {})}
    process = Process([*command, "--config", config], variables, folder)
    try:
        host = Host(Link(process.url, timeout=timeout), Secret(variables[HOST_KEY]), functions)
        _check_key(host, config)
        approver = Approver(process.url, variables[APPROVER_KEY], timeout=timeout)
    except BaseException:
        process.stop()
        raise
    return EmbeddedGateway(host, approver, process)


def _refuse_idle_contracts(functions: Mapping[str, Function], exported: bool) -> None:
    """A contract that looks binding and is not would be worse than none."""
    idle = [name for name, function in functions.items() if function.contract]
    if idle and not exported:
        raise Error(
            f"this gateway's own configuration binds, and not the contract beside {idle[0]}. "
            "Move it there; or if `remit.write_config` wrote that, pass `exported=True`"
        )


def _check_key(host: Host, config: Place) -> None:
    try:
        host.get("/v1/tasks/none")
    except ApiError as error:
        if error.status == 401:
            fix = f'[hosts.app]\nkey = {{ env = "{HOST_KEY}" }}'
            raise StartError(f"{config} has no host for this program. Add:\n{fix}") from None
