"""A task's tools for LangChain and LangGraph. A call that waits for a person is an interrupt."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from langchain_core.tools import BaseTool, ToolException
from langgraph.types import Command, Interrupt, interrupt
from pydantic import PrivateAttr

from ._adapting import APPROVAL, Proposal, await_all, wait_for_all
from ._answers import Json, Outcome
from ._task import Task
from ._threads import awaitable

__all__ = ["aresume", "atools", "resume", "tools", "waiting"]

# What `invoke` returned, or a state's `interrupts`.
Paused = Mapping[str, Any] | Iterable[Interrupt]


def tools(task: Task) -> list[BaseTool]:
    """For `create_agent` or a `ToolNode`. The graph needs a checkpointer to resume."""
    return [_RemitTool.of(task, definition) for definition in task.tools()]


atools = awaitable(tools)


def waiting(paused: Paused) -> list[str]:
    """The ids of the approvals that the graph has stopped for."""
    return list(_approvals(paused).values())


def resume(task: Task, paused: Paused, timeout: float = math.inf) -> Command[Any]:
    """Waits for Remit's approver, and gives the command to go on with, whatever the answers."""
    approvals = _approvals(paused)
    wait_for_all(task, approvals.values(), timeout)
    return Command(resume=approvals)


async def aresume(task: Task, paused: Paused, timeout: float = math.inf) -> Command[Any]:
    approvals = _approvals(paused)
    await await_all(task, approvals.values(), timeout)
    return Command(resume=approvals)


def _approvals(paused: Paused) -> dict[str, str]:
    """By interrupt. The graph's other interrupts are the application's to answer."""
    interrupts = paused.get("__interrupt__", ()) if isinstance(paused, Mapping) else paused
    ours = (one for one in interrupts if isinstance(one.value, dict) and APPROVAL in one.value)
    return {one.id: one.value[APPROVAL] for one in ours}


class _RemitTool(BaseTool):
    _task: Task = PrivateAttr()

    @classmethod
    def of(cls, task: Task, definition: Json) -> "_RemitTool":
        tool = cls(
            name=definition["name"],
            description=definition.get("description", ""),
            args_schema={"properties": {}} | definition["inputSchema"],
            handle_tool_error=True,
        )
        tool._task = task
        return tool

    def _to_args_and_kwargs(
        self, tool_input: str | Json, tool_call_id: str | None
    ) -> tuple[tuple[str, ...], Json]:
        # The one place where a tool with a JSON schema is told the id of its call.
        return (), {"proposal": Proposal.of(self.name, tool_input, tool_call_id)}

    def _run(self, proposal: Proposal) -> str:
        while (outcome := proposal.make(self._task)).waits_for:
            self._pause(outcome)
        return _text(outcome)

    async def _arun(self, proposal: Proposal) -> str:
        while (outcome := await proposal.amake(self._task)).waits_for:
            self._pause(outcome)
        return _text(outcome)

    def _pause(self, outcome: Outcome) -> None:
        # The value that it is resumed with is not read: only the gateway knows the answer.
        interrupt({APPROVAL: outcome.waits_for, "tool": self.name})


def _text(outcome: Outcome) -> str:
    if outcome.is_error:
        raise ToolException(outcome.text)
    return outcome.text
