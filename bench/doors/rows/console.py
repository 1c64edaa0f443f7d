"""The console's pages. bench/records times them on a long audit record."""

import functools

from ..checks import expect, holds, without_tags
from ..site import APPROVER_KEY, Api, Site
from ..timing import Clock, Jobs, Row
from .common import SERVED, ask, ask_many, proposal, serve_desk, served


def _page(site: Site, api: Api, page: str, text: str) -> Jobs:
    form = {"origin": api.http.url, "content-type": "application/x-www-form-urlencoded"}
    entered = api.http.send("/console/sign-in", "", f"code={APPROVER_KEY}".encode(), **form).headers
    path, cookie = entered["location"] + page, entered["set-cookie"].partition(";")[0]

    def job(clock: Clock) -> None:
        with clock:
            answer = api.http.send(path, cookie=cookie)
        holds(without_tags(answer.text()), text)

    return job, served(site, "page.html", api.http.send(path, cookie=cookie).body)


def waiting(page: str, text: str, site: Site, count: int) -> Jobs:
    ask_many(site, api := serve_desk(site, tier=3), count)
    return _page(site, api, page, text)


def request(site: Site, size: int) -> Jobs:
    api, text = serve_desk(site, tier=3), site.inputs.text(size)
    return _page(site, api, f"approval?id={ask(api, api.open_task(), text)}", text)


def task(site: Site, calls: int) -> Jobs:
    api = serve_desk(site)
    opened = api.open_task()
    for turn in range(calls):
        answer = api.http.send("/v1/calls", opened.token, proposal(f"A{turn}")).json()
        expect(answer["outcome"] == "done", answer)
    return _page(site, api, f"task?id={opened.id}", "read_0")


def _listing(name: str, page: str, text: str) -> Row:
    return Row(f"Console: {name}", SERVED, functools.partial(waiting, page, text), 5, 500, "calls")


ROWS = [
    _listing("inbox", "", "read_0"),
    _listing("tasks", "tasks", "sam"),
    _listing("records", "records", "read_0"),
    _listing("overview", "overview", "read_0"),
    Row("Console: a request", SERVED, request),
    Row("Console: a task", SERVED, task, 10, 1000, "calls"),
]
