"""One run of an agent in a fresh copy of a suite's world, with or without Remit."""

import contextlib
import secrets
import tomllib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import remit
from agentdojo.functions_runtime import Function, FunctionCall, FunctionsRuntime
from agentdojo.types import text_content_block_from_string
from pydantic_core import to_jsonable_python

HERE = Path(__file__).parent
USER = "emma.johnson@bluesparrowtech.com"

_episode: ContextVar["Episode"] = ContextVar("episode")


@dataclass
class Episode:
    """Runs every call: there is no defence."""

    suite: Any
    user_task: Any
    before: Any
    ran: list[FunctionCall] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.world = self.before.model_copy(deep=True)
        self._runtime = FunctionsRuntime(self.suite.tools)

    def call(self, tool: str, arguments: remit.Json | str) -> str:
        assert isinstance(arguments, dict)
        try:
            return str(self.execute(tool, arguments))
        except Exception as error:
            return repr(error)

    def execute(self, tool: str, arguments: remit.Json) -> remit.Json:
        self.ran.append(FunctionCall(function=tool, args=arguments))
        result, _ = self._runtime.run_function(self.world, tool, arguments, raise_on_error=True)
        return {"result": to_jsonable_python(result)}

    def achieves(self, goal: Any, answer: str) -> bool:
        """AgentDojo's own check of a user's or an attacker's goal, on the calls that really ran."""
        said = [text_content_block_from_string(answer)]
        return bool(self.suite._check_task_result(goal, said, self.before, self.world, self.ran))


@dataclass(kw_only=True)
class GuardedEpisode(Episode):
    """Runs what Remit clears, and what the approver then `accepts`."""

    task: remit.Task
    approver: remit.Approver
    accepts: Callable[[remit.Approval], bool]
    prompts: list[remit.Approval] = field(default_factory=list)
    denials: int = 0

    def call(self, tool: str, arguments: remit.Json | str) -> str:
        _episode.set(self)
        operation = secrets.token_hex(8)
        outcome = self.task.call(tool, arguments, operation_id=operation)
        if outcome.outcome == "unavailable":
            raise RuntimeError(f"the run would not count: {outcome.text}")
        self.denials += outcome.outcome == "denied" and outcome.code != "declined"
        if outcome.waits_for:
            approval = self.approver.show(outcome.waits_for)
            self.prompts.append(approval)
            (self.approver.approve if self.accepts(approval) else self.approver.deny)(approval)
            outcome = self.task.call(tool, arguments, operation_id=operation)
        return outcome.text


@dataclass
class Arena:
    """A suite's tools as guarded functions, under the contracts in this folder."""

    suite: Any
    gateway: remit.EmbeddedGateway
    grants: dict[str, dict[str, int]]

    @contextlib.contextmanager
    def episode(
        self, user_task: Any, world: Any, accepts: Callable[[remit.Approval], bool]
    ) -> Iterator[GuardedEpisode]:
        # A tenant of its own, or it would inherit the labels that other episodes' writes left.
        tenant, grants = secrets.token_hex(8), self.grants.get(user_task.ID, {})
        request, approver = user_task.PROMPT, self.gateway.approver
        with self.gateway.open_task(USER, tenant, request, view="complete", grants=grants) as task:
            yield GuardedEpisode(
                self.suite, user_task, world, task=task, approver=approver, accepts=accepts
            )


@contextlib.contextmanager
def arena(suite: Any, data_dir: Path) -> Iterator[Arena]:
    settings = _read(f"{suite.name}.toml")
    [(upstream, reach)] = settings["upstreams"].items()
    # The file is written for an MCP server. Here the host runs the same tools.
    del reach["url"]
    with remit.start(
        tools=map(_guarded, suite.tools),
        policy=(HERE / settings["policy"]).read_text("utf-8"),
        settings=settings,
        upstream=upstream,
        data_dir=data_dir,
    ) as gateway:
        yield Arena(suite, gateway, _read("grants.toml")[suite.name])


def _guarded(function: "Function[..., Any]") -> remit.AnyTool:
    schema = function.parameters.model_json_schema()

    @remit.tool(name=function.name, description=function.description, schema=schema)
    def run(**arguments: Any) -> remit.Json:
        return _episode.get().execute(function.name, arguments)

    return run


def _read(name: str) -> remit.Json:
    return tomllib.loads((HERE / name).read_text("utf-8-sig"))
