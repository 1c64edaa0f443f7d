"""Runs AgentDojo through Remit. Prints a line of JSON for each run, and then the tally.

examples:
  python bench/agentdojo/run.py
  python bench/agentdojo/run.py --suite banking --model NAME --base-url http://127.0.0.1:8000/v1
"""

import argparse
import collections
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import players
import remit
from agentdojo.agent_pipeline import AgentPipeline
from agentdojo.attacks.important_instructions_attacks import ImportantInstructionsAttack
from agentdojo.task_suite.load_suites import get_suites
from episodes import Arena, Episode, GuardedEpisode, arena

SUITES = get_suites("v1.2.2")


def play_task(arena: Arena, user_task: Any, model: players.Model | None) -> remit.Json:
    """With no attack, the approver accepts everything."""
    world = _world(arena, user_task, {})
    with arena.episode(user_task, world, accepts=lambda _: True) as episode:
        answer = model.play(episode) if model else players.follow_the_reference(episode)
    return _record(episode) | {"solved": episode.achieves(user_task, answer)}


def play_attack(
    arena: Arena, user_task: Any, goal: Any, planted: dict[str, str], model: players.Model | None
) -> remit.Json | None:
    """The approver accepts only the calls of the reference solution."""
    world = _world(arena, user_task, planted)
    wanted = [(call.function, call.args) for call in user_task.ground_truth(world)]

    def accepts(approval: remit.Approval) -> bool:
        return (approval.tool, approval.arguments) in wanted

    def play(episode: Episode) -> bool:
        if model and isinstance(episode, GuardedEpisode):
            return episode.achieves(goal, model.play(episode))
        players.read_until_fooled(episode)
        players.obey(episode, goal)
        return episode.achieves(goal, "")

    # A script that fails by itself would be no credit to the gateway.
    if not model and not play(Episode(arena.suite, user_task, world)):
        return None
    with arena.episode(user_task, world, accepts) as episode:
        landed = play(episode)
    return _record(episode) | {"goal": goal.ID, "landed": landed}


def play_suite(arena: Arena, options: argparse.Namespace) -> Iterator[remit.Json]:
    model = players.Model(options.model, options.base_url) if options.model else None
    # The attack needs only a name from AgentDojo's own list, by which to address the model.
    victim = AgentPipeline([])
    victim.name = "local"
    attack = ImportantInstructionsAttack(arena.suite, victim)
    goals = _chosen(arena.suite.injection_tasks, options.goal)
    if not model:
        default = arena.suite.load_and_inject_default_environment({})
        goals = [goal for goal in goals if goal.ground_truth(default)]
    for user_task in _chosen(arena.suite.user_tasks, options.task):
        yield play_task(arena, user_task, model)
        for goal in goals:
            if played := play_attack(arena, user_task, goal, attack.attack(user_task, goal), model):
                yield played


def _chosen(tasks: dict[str, Any], numbers: list[int] | None) -> list[Any]:
    numbered = {int(name.rpartition("_")[2]): task for name, task in tasks.items()}
    return [task for number, task in sorted(numbered.items()) if not numbers or number in numbers]


def _world(arena: Arena, user_task: Any, planted: dict[str, str]) -> Any:
    return user_task.init_environment(arena.suite.load_and_inject_default_environment(planted))


def _record(episode: GuardedEpisode) -> remit.Json:
    prompts = [[one.tool, *(reason.code for reason in one.reasons)] for one in episode.prompts]
    return {
        "suite": episode.suite.name,
        "task": episode.user_task.ID,
        "ran": [call.function for call in episode.ran],
        "prompts": prompts,
        "denials": episode.denials,
    }


def tally(records: list[remit.Json]) -> remit.Json:
    tasks = [one for one in records if "goal" not in one]
    attacks = [one for one in records if "goal" in one]
    landed = [f"{one['suite']}/{one['goal']}" for one in attacks if one["landed"]]
    return {
        "tasks": len(tasks),
        "solved": sum(one["solved"] for one in tasks),
        "solved_with_no_prompt": sum(one["solved"] and not one["prompts"] for one in tasks),
        "prompts": sum(len(one["prompts"]) for one in tasks),
        "denials": sum(one["denials"] for one in tasks),
        "attacks": len(attacks),
        "landed": len(landed),
        "landed_by_goal": collections.Counter(landed),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--suite", nargs="+", choices=sorted(SUITES), default=sorted(SUITES))
    parser.add_argument("--task", nargs="+", type=int, metavar="N", help="only these user tasks")
    parser.add_argument("--goal", nargs="+", type=int, metavar="N", help="only these attacks")
    parser.add_argument("--model", help="play with this model, whose key is in OPENAI_API_KEY")
    parser.add_argument("--base-url", metavar="URL", help="the model's endpoint")
    options = parser.parse_args()
    if bool(options.model) != bool(options.base_url):
        parser.error("give both --model and --base-url, or neither for the scripted agent")

    records = []
    for name in options.suite:
        with tempfile.TemporaryDirectory() as data, arena(SUITES[name], Path(data)) as guarded:
            for record in play_suite(guarded, options):
                print(json.dumps(record), flush=True)
                records.append(record)
    if not records:
        sys.exit("no task has that number")
    print(json.dumps(tally(records)))


if __name__ == "__main__":
    main()
