"""What several rows set up."""

from collections.abc import Callable

from ..checks import expect, holds
from ..inputs import encode
from ..site import Api, Site, Task
from ..timing import Clock, Job

SERVED = "A bare server gives the same bytes"
KEPT = "A bare server syncs the same requests"


def offer(site: Site, tools: int, text: str = "Done.", tier: int = 0) -> str:
    """Has the upstream `desk` offer tools that answer with the text, and gives their contracts."""
    definitions = site.inputs.tools(tools)
    site.put("tools.json", encode(definitions))
    site.put("result.json", encode({"content": [{"type": "text", "text": text}]}))
    contract = f'{{ tier = {tier}, args.id.role = "content" }}'
    return "".join(f"upstreams.desk.tools.{one['name']} = {contract}\n" for one in definitions)


def serve_desk(site: Site, tools: int = 1, text: str = "Done.", tier: int = 0) -> Api:
    desk = f'upstreams.desk.url = "{site.web.url}/mcp"\nupstreams.desk.internal = true\n'
    return site.serve(offer(site, tools, text, tier) + desk)


def proposal(text: str) -> bytes:
    return encode({"tool": "read_0", "arguments": {"id": text}})


def ask(api: Api, task: Task, text: str) -> str:
    """Leaves a tier 3 call waiting, and gives its approval's id."""
    answer = api.http.send("/v1/calls", task.token, proposal(text)).json()
    expect(answer["outcome"] == "awaiting_approval", answer)
    return str(answer["approval"])


def ask_many(site: Site, api: Api, count: int) -> None:
    """The default rate allows 600."""
    for first in range(0, count, 10):
        task = api.open_task()
        for turn in range(first, min(first + 10, count)):
            ask(api, task, site.inputs.text(200, turn))


def served(site: Site, name: str, content: bytes) -> Job:
    site.put(name, content)

    def job(clock: Clock) -> None:
        with clock:
            answer = site.web.send(f"/{name}")
        expect(answer.body == content, answer)

    return job


def kept(site: Site, requests: Callable[[int], list[bytes]]) -> Job:
    def job(clock: Clock) -> None:
        for request in requests(clock.turn):
            with clock:
                answer = site.web.send("/keep", body=request)
            expect(answer.body == request, answer)

    return job


def printing(site: Site, text: str, program: str, *arguments: str) -> Job:
    """Runs a program, whose output must hold the text."""
    path = site.program(program)

    def job(clock: Clock) -> None:
        with clock:
            answer = site.run(path, *arguments)
        holds(answer, text)

    return job
