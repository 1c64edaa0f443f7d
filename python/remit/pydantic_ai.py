"""A task's tools for Pydantic AI. A call that waits for a person is a deferred tool request."""

import math
from typing import Any

from pydantic_ai import (
    AbstractToolset,
    ApprovalRequired,
    DeferredToolRequests,
    DeferredToolResults,
    RunContext,
    ToolDefinition,
    ToolsetTool,
)
from pydantic_ai.exceptions import ToolFailed
from pydantic_core import SchemaValidator, core_schema

from ._adapting import APPROVAL, Proposal, await_all, wait_for_all
from ._answers import Json
from ._task import Task

__all__ = ["aresume", "resume", "toolset", "waiting"]

# The gateway checks arguments against the schema, so none is converted here.
_ANY_OBJECT = SchemaValidator(core_schema.dict_schema())


def toolset(task: Task) -> AbstractToolset[Any]:
    """For `toolsets=[...]`. The agent's `output_type` must include `DeferredToolRequests`."""
    return _RemitToolset(task)


def waiting(paused: DeferredToolRequests) -> list[str]:
    """The ids of the approvals that the run has stopped for."""
    return list(_approvals(paused).values())


def resume(
    task: Task, paused: DeferredToolRequests, timeout: float = math.inf
) -> DeferredToolResults:
    """Waits for Remit's approver, and gives the `deferred_tool_results`, whatever the answers."""
    wait_for_all(task, waiting(paused), timeout)
    return _released(paused)


async def aresume(
    task: Task, paused: DeferredToolRequests, timeout: float = math.inf
) -> DeferredToolResults:
    await await_all(task, waiting(paused), timeout)
    return _released(paused)


def _approvals(paused: DeferredToolRequests) -> dict[str, str]:
    """By call. The agent's other requests are the application's to answer."""
    return {call: notes[APPROVAL] for call, notes in paused.metadata.items() if APPROVAL in notes}


def _released(paused: DeferredToolRequests) -> DeferredToolResults:
    return DeferredToolResults(approvals=dict.fromkeys(_approvals(paused), True))


class _RemitToolset(AbstractToolset[Any]):
    def __init__(self, task: Task) -> None:
        self._task = task

    @property
    def id(self) -> str:
        return "remit"

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        return {one["name"]: self._tool(one, ctx) for one in await self._task.atools()}

    def _tool(self, definition: Json, ctx: RunContext[Any]) -> ToolsetTool[Any]:
        described = ToolDefinition(
            name=definition["name"],
            description=definition.get("description"),
            parameters_json_schema=definition["inputSchema"],
            strict=False,
        )
        return ToolsetTool(
            toolset=self,
            tool_def=described,
            max_retries=ctx.max_retries,
            args_validator=_ANY_OBJECT,
        )

    async def call_tool(
        self, name: str, tool_args: Json, ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str:
        # `ctx.tool_call_approved` is not read: only the gateway knows the answer.
        outcome = await Proposal.of(name, tool_args, ctx.tool_call_id).amake(self._task)
        if outcome.waits_for:
            raise ApprovalRequired({APPROVAL: outcome.waits_for})
        if outcome.is_error:
            raise ToolFailed(outcome.text)
        return outcome.text
