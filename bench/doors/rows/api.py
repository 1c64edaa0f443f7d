"""The HTTP API."""

from ..checks import expect, holds, text_of
from ..inputs import encode
from ..site import APPROVER_KEY, HOST_KEY, Api, Site, new_task
from ..timing import Clock, Jobs, Row
from ..wire import tool_call
from .common import KEPT, SERVED, ask_many, kept, offer, proposal, serve_desk, served


def open_task(site: Site, size: int) -> Jobs:
    api, request = site.serve(), new_task(site.inputs.text(size))

    def job(clock: Clock) -> None:
        with clock:
            answer = api.http.send("/v1/tasks", HOST_KEY, request)
        expect(answer.json()["token"], answer)

    return job, kept(site, lambda _: [request])


def report_read(site: Site, size: int) -> Jobs:
    api, text = site.serve(), site.inputs.text(size)
    request = encode({"type": "read", "source": "inbox", "text": text})

    def job(clock: Clock) -> None:
        path = f"/v1/tasks/{api.open_task().id}/events"
        with clock:
            answer = api.http.send(path, HOST_KEY, request)
        holds(answer.json()["text"], text)

    return job, kept(site, lambda _: [request])


def call(site: Site, size: int) -> Jobs:
    api = serve_desk(site, text=(text := site.inputs.text(size)))
    task = api.open_task()

    def job(clock: Clock) -> None:
        request = proposal(f"A{clock.turn}")
        with clock:
            answer = api.http.send("/v1/calls", task.token, request)
        holds(text_of(answer.json()["result"]), text)

    def direct(clock: Clock) -> None:
        request = tool_call("read_0", id=f"A{clock.turn}")
        with clock:
            answer = site.web.send("/mcp", body=request)
        holds(text_of(answer.json()["result"]), text)

    return job, direct


def check_and_report(site: Site, size: int) -> Jobs:
    desk = 'upstreams.desk.host.definitions = "tools.json"\nupstreams.desk.internal = true\n'
    api, text = site.serve(offer(site, 1) + desk), site.inputs.text(size)
    path, report = f"/v1/tasks/{api.open_task().id}", encode({"text": text})

    def job(clock: Clock) -> None:
        check = proposal(f"A{clock.turn}")
        with clock:
            operation = api.http.send(f"{path}/checks", HOST_KEY, check).json()["operation"]
            answer = api.http.send(f"{path}/operations/{operation}/report", HOST_KEY, report)
        holds(text_of(answer.json()["result"]), text)

    return job, kept(site, lambda turn: [proposal(f"A{turn}"), report])


def approve(site: Site, size: int) -> Jobs:
    api, text = serve_desk(site, tier=3), site.inputs.text(size)
    request = proposal(text)

    def job(clock: Clock) -> None:
        task = api.open_task()
        with clock:
            asked = api.http.send("/v1/calls", task.token, request).json()
            path = f"/v1/approvals/{asked['approval']}"
            shown = api.http.send(path, APPROVER_KEY)
        holds(shown.json()["text"], text)
        yes = encode({"verdict": "approve", "digest": shown.json()["digest"]})
        with clock:
            answer = api.http.send(path, APPROVER_KEY, yes)
        expect(answer.json()["status"] == "done", answer)

    # The call, the verdict and the outcome.
    return job, kept(site, lambda _: [request, b"approve", b"done"])


def _listing(site: Site, api: Api, what: str, key: str, count: int) -> Jobs:
    path = f"/v1/{what}"

    def job(clock: Clock) -> None:
        with clock:
            answer = api.http.send(path, key)
        expect(len(answer.json()[what]) >= min(count, 1000), answer)

    return job, served(site, "list.json", api.http.send(path, key).body)


def list_tools(site: Site, count: int) -> Jobs:
    api = serve_desk(site, count)
    return _listing(site, api, "tools", api.open_task().token, count)


def list_tasks(site: Site, count: int) -> Jobs:
    api = site.serve()
    for _ in range(count):
        api.open_task(site.inputs.text(200))
    return _listing(site, api, "tasks", APPROVER_KEY, count)


def list_approvals(site: Site, count: int) -> Jobs:
    ask_many(site, api := serve_desk(site, tier=3), count)
    return _listing(site, api, "approvals", APPROVER_KEY, count)


ROWS = [
    Row("API: open a task", KEPT, open_task),
    Row("API: report a read", KEPT, report_read),
    Row("API: call", "The upstream, directly", call),
    Row("API: check and report", KEPT, check_and_report),
    Row("API: ask, show and approve", KEPT, approve),
    Row("API: list tools", SERVED, list_tools, 10, 1000, "tools"),
    Row("API: list tasks", SERVED, list_tasks, 10, 1000, "tasks"),
    Row("API: list approvals", SERVED, list_approvals, 5, 500, "calls"),
]
