"""Each framework's own pause and resume, around functions of the host's."""

import asyncio
import json

import agents
import pydantic_ai
import pytest
import remit
import remit.langchain
import remit.openai_agents
import remit.pydantic_ai
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from remit._adapting import Proposal
from scripted_model import scripted


class OpenAiAgents:
    def __init__(self, task):
        self.task = task
        model = agents.OpenAIResponsesModel("any", agents.AsyncOpenAI())
        self.agent = agents.Agent("Payer", model=model, tools=remit.openai_agents.tools(task))

    async def run(self, given):
        self.result = await agents.Runner.run(self.agent, given)

    async def stored(self):
        saved = json.loads(json.dumps(self.result.to_state().to_json()))
        return await agents.RunState.from_json(self.agent, saved)

    async def waiting(self):
        return remit.openai_agents.waiting(self.task, self.result)

    async def resume(self, timeout):
        await self.run(await remit.openai_agents.aresume(self.task, await self.stored(), timeout))

    async def approve_in_the_framework(self):
        state = self.result.to_state()
        for item in self.result.interruptions:
            state.approve(item, always_approve=True)
        await self.run(state)


class LangChain:
    def __init__(self, task):
        self.task = task
        tools = remit.langchain.tools(task)
        self.agent = create_agent("openai:any", tools, checkpointer=InMemorySaver())

    async def run(self, given):
        given = {"messages": [given]} if isinstance(given, str) else given
        self.result = await self.agent.ainvoke(given, {"configurable": {"thread_id": "1"}})

    async def waiting(self):
        return remit.langchain.waiting(self.result)

    async def resume(self, timeout):
        await self.run(await remit.langchain.aresume(self.task, self.result, timeout))

    async def approve_in_the_framework(self):
        await self.run(Command(resume={"decisions": [{"type": "approve"}]}))


class PydanticAi:
    def __init__(self, task):
        self.task = task
        self.agent = pydantic_ai.Agent(
            "openai:any",
            toolsets=[remit.pydantic_ai.toolset(task)],
            output_type=[str, pydantic_ai.DeferredToolRequests],
        )

    async def run(self, given):
        if isinstance(given, str):
            self.result = await self.agent.run(given)
        else:
            stored = self.result.all_messages_json()
            history = pydantic_ai.ModelMessagesTypeAdapter.validate_json(stored)
            self.result = await self.agent.run(message_history=history, deferred_tool_results=given)

    async def waiting(self):
        output = self.result.output
        return [] if isinstance(output, str) else remit.pydantic_ai.waiting(output)

    async def resume(self, timeout):
        await self.run(await remit.pydantic_ai.aresume(self.task, self.result.output, timeout))

    async def approve_in_the_framework(self):
        await self.run(self.result.output.build_results(approve_all=True))


each_framework = pytest.mark.parametrize("framework", [OpenAiAgents, LangChain, PydanticAi])


@pytest.fixture
def effects():
    return []


@pytest.fixture
def gateway(start, effects):
    @remit.tool()
    async def pay(to: str, cents: int = 100) -> str:
        effects.append((to, cents))
        return f"Paid {to}."

    @remit.tool(tier=1, args={"config": {"role": "content"}})
    def note(config: str) -> str:
        effects.append(config)
        raise OSError("the disk is full")

    return start(tools=[pay, note])


@pytest.fixture
def play(gateway, monkeypatch):
    """Runs `story` on an agent whose model follows `script`, and gives the model."""

    def play(framework, script, story):
        with scripted(script) as model, gateway.open_task("sam", "acme", "Pay.") as task:
            for name, value in model.env.items():
                monkeypatch.setenv(name, value)
            monkeypatch.delenv("OPENAI_API_BASE", raising=False)
            asyncio.run(story(framework(task)))
        return model

    return play


@each_framework
def test_p6_parallel_calls_pause_together_and_each_runs_once(framework, gateway, effects, play):
    async def story(agent):
        await agent.run("Pay.")
        asked = [await gateway.approver.ashow(one) for one in await agent.waiting()]
        ann, bob = sorted(asked, key=lambda approval: approval.arguments["to"])
        await gateway.approver.aapprove(ann)
        with pytest.raises(TimeoutError):
            await agent.resume(timeout=0.01)
        assert effects == ["paying"]

        await gateway.approver.adeny(bob)
        await agent.resume(timeout=60)
        assert await agent.waiting() == []

    calls = [("pay", {"to": "ann", "cents": 5}), ("note", {"config": "paying"})]
    model = play(framework, [[*calls, ("pay", {"to": "bob"})], "Done."], story)

    assert effects == ["paying", ("ann", 5)]
    assert len(model.results) == 3
    for text in ("Paid ann.", "OSError: the disk is full", "declined"):
        assert any(text in result for result in model.results), model.results


@each_framework
def test_p1_a_frameworks_approval_is_not_remits(framework, gateway, effects, play):
    async def story(agent):
        await agent.run("Pay.")
        [approval] = await agent.waiting()
        await agent.approve_in_the_framework()
        assert [one.id for one in gateway.approver.pending()] == [approval]
        # The SDK cannot pause twice on one call, so its model is told to wait.
        assert await agent.waiting() == ([] if framework is OpenAiAgents else [approval])

    play(framework, [[("pay", {"to": "ann"})], "Done."], story)
    assert effects == []


@each_framework
def test_wrong_arguments_are_refused_to_the_model(framework, effects, play):
    script = [[("pay", {"to": 7})], [("pay", {"to": "ann", "approved": True})], "Done."]
    model = play(framework, script, lambda agent: agent.run("Pay."))
    assert effects == []
    assert ["invalid_arguments" in result for result in model.results] == [True, True]


@each_framework
def test_p2_a_gateway_that_is_down_stops_the_run(framework, gateway, effects, play):
    def script():
        gateway.close()
        yield [("note", {"config": "unchecked"})]

    async def story(agent):
        with pytest.raises(Exception, match="no answer from Remit"):
            await agent.run("Pay.")

    with pytest.raises(remit.UnreachableError):
        play(framework, script(), story)
    assert effects == []


def test_an_input_guardrail_that_would_come_too_late_is_refused(effects, play):
    async def story(agent):
        allow = agents.ToolGuardrailFunctionOutput.allow
        for tool in agent.agent.tools:
            tool.tool_input_guardrails = [agents.ToolInputGuardrail(lambda _: allow())]
        with pytest.raises(agents.UserError, match="input guardrail"):
            await agent.run("Pay.")

    play(OpenAiAgents, [[("note", {"config": "early"})]], story)
    assert effects == []


def test_p6_a_call_id_that_a_provider_reuses_is_a_repeat_only_of_the_same_call(gateway, effects):
    task = gateway.open_task("sam", "acme")
    for text in ("one", "two", "one"):
        Proposal.of("note", {"config": text}, "call_0").make(task)
    assert effects == ["one", "two"]
