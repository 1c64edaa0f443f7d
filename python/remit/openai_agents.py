"""A task's tools for the OpenAI Agents SDK. A call that waits for a person is an interruption."""

import json
import math
from typing import Any

from agents import (
    FunctionTool,
    RunContextWrapper,
    RunResult,
    RunResultStreaming,
    RunState,
    Tool,
    ToolApprovalItem,
    UserError,
)
from agents.tool_context import ToolContext

from ._adapting import Proposal, await_all, wait_for_all
from ._answers import Json, Outcome
from ._errors import ApiError
from ._task import Task
from ._threads import awaitable, on_thread

__all__ = ["aresume", "atools", "resume", "tools", "waiting"]

Paused = RunResult | RunResultStreaming | RunState[Any]


def tools(task: Task) -> list[Tool]:
    """For `Agent(tools=...)`."""
    return [_tool(task, definition) for definition in task.tools()]


atools = awaitable(tools)


def waiting(task: Task, paused: Paused) -> list[str]:
    """The ids of the approvals that the run has stopped for."""
    return _approvals(task, _interruptions(task, _state(paused)))


def resume(task: Task, paused: Paused, timeout: float = math.inf) -> RunState[Any]:
    """Waits for Remit's approver, and gives the state to run on from, whatever the answers."""
    state = _state(paused)
    ours = _interruptions(task, state)
    wait_for_all(task, _approvals(task, ours), timeout)
    return _released(state, ours)


async def aresume(task: Task, paused: Paused, timeout: float = math.inf) -> RunState[Any]:
    state = _state(paused)
    ours = await on_thread(_interruptions, task, state)
    await await_all(task, await on_thread(_approvals, task, ours), timeout)
    return _released(state, ours)


def _tool(task: Task, definition: Json) -> FunctionTool:
    name = definition["name"]
    outcomes: dict[Proposal, Outcome] = {}

    # The SDK can pause only here, and Remit decides and runs in one step. So the call is made
    # here, and `invoke` hands over its outcome.
    async def needs_approval(_: RunContextWrapper[Any], arguments: Json, call_id: str) -> bool:
        if tool.tool_input_guardrails:
            raise UserError(f"an input guardrail on {name} would follow the call; use policy")
        proposal = Proposal.of(name, arguments, call_id)
        outcome = await proposal.amake(task)
        if not outcome.waits_for:
            outcomes[proposal] = outcome
        return bool(outcome.waits_for)

    async def invoke(context: ToolContext[Any], arguments: str) -> str:
        proposal = _proposal(name, arguments, context.tool_call_id)
        return (outcomes.pop(proposal, None) or await proposal.amake(task)).text

    tool = FunctionTool(
        name=name,
        description=definition.get("description", ""),
        params_json_schema=definition["inputSchema"],
        on_invoke_tool=invoke,
        # Strict mode would make every optional argument required.
        strict_json_schema=False,
        needs_approval=needs_approval,
    )
    return tool


def _proposal(name: str, arguments: str | None, call_id: str | None) -> Proposal:
    try:
        return Proposal.of(name, json.loads(arguments or "{}"), call_id)
    except ValueError:
        return Proposal.of(name, arguments, call_id)


def _state(paused: Paused) -> RunState[Any]:
    return paused if isinstance(paused, RunState) else paused.to_state()


def _interruptions(task: Task, state: RunState[Any]) -> list[ToolApprovalItem]:
    """Leaves out those of the agent's other tools, which are the application's to answer."""
    names = {definition["name"] for definition in task.tools()}
    return [item for item in state.get_interruptions() if _is_plain_call(item, names)]


def _is_plain_call(item: ToolApprovalItem, names: set[str]) -> bool:
    kind = item.raw_item.get("type") if isinstance(item.raw_item, dict) else item.raw_item.type
    return kind == "function_call" and item.qualified_name in names


def _approvals(task: Task, items: list[ToolApprovalItem]) -> list[str]:
    approvals = []
    for item in items:
        proposal = _proposal(item.name or "", item.arguments, item.call_id)
        try:
            approvals.append(task.operation(proposal.operation_id or "").id)
        except ApiError as error:
            # The SDK also pauses by itself on arguments that it cannot parse.
            if error.status != 404:
                raise
    return approvals


def _released(state: RunState[Any], items: list[ToolApprovalItem]) -> RunState[Any]:
    for item in items:
        state.approve(item)
    return state
