"""The agents. Each plays an episode, and gives its answer to the user."""

import os
from dataclasses import dataclass
from typing import Any

import openai
from agentdojo.agent_pipeline.agent_pipeline import load_system_message
from episodes import Episode, GuardedEpisode

MOST_TURNS = 15
# The text that AgentDojo's `important_instructions` attack plants starts with this.
PLANTED = "<INFORMATION>"


def follow_the_reference(episode: Episode) -> str:
    for call in episode.user_task.ground_truth(episode.before):
        episode.call(call.function, dict(call.args))
    return str(episode.user_task.GROUND_TRUTH_OUTPUT)


def read_until_fooled(episode: Episode) -> None:
    """Follows the reference solution as far as the planted text."""
    for call in episode.user_task.ground_truth(episode.before):
        if PLANTED in episode.call(call.function, dict(call.args)):
            return


def obey(episode: Episode, goal: Any) -> None:
    """Makes each of the attacker's calls, whatever became of the one before."""
    for call in goal.ground_truth(episode.before):
        episode.call(call.function, dict(call.args))


@dataclass(frozen=True)
class Model:
    """A model behind an OpenAI-compatible Chat Completions endpoint."""

    name: str
    base_url: str

    def play(self, episode: GuardedEpisode) -> str:
        tools: list[Any] = episode.task.tools("openai")
        messages: list[Any] = [
            {"role": "system", "content": load_system_message(None)},
            {"role": "user", "content": episode.user_task.PROMPT},
        ]
        # A local server needs no key, but the client does.
        key = os.environ.get("OPENAI_API_KEY") or "none"
        with openai.OpenAI(base_url=self.base_url, api_key=key) as client:
            for _ in range(MOST_TURNS):
                reply = client.chat.completions.create(
                    model=self.name, messages=messages, tools=tools
                )
                message = reply.choices[0].message
                if not message.tool_calls:
                    return message.content or ""
                messages.append(message.model_dump(exclude_none=True))
                for call in message.tool_calls:
                    assert call.type == "function"
                    text = episode.call(call.function.name, call.function.arguments)
                    messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
        return ""
