"""Making an answer safe to display, through the HTTP API."""

from ..checks import holds, without_tags
from ..inputs import encode
from ..site import HOST_KEY, Site
from ..timing import Clock, Jobs, Row


def _render(site: Site, form: str, text: str) -> Jobs:
    api, request = site.serve(), encode({"format": form, "text": text})
    path = f"/v1/tasks/{api.open_task().id}/render"
    words = without_tags(text if form == "html" else site.in_rust(form, text)[1])

    def job(clock: Clock) -> None:
        with clock:
            answer = api.http.send(path, HOST_KEY, request)
        holds(without_tags(answer.json()["html"]), words)

    def direct(clock: Clock) -> None:
        clock.seconds, page = site.in_rust(form, text)
        holds(without_tags(page), words)

    return job, direct


def markdown(site: Site, size: int) -> Jobs:
    return _render(site, "markdown", site.inputs.text(size))


def html(site: Site, size: int) -> Jobs:
    return _render(site, "html", site.page(size))


ROWS = [
    Row("Render: Markdown", "`pulldown-cmark` and `ammonia`, in process", markdown, 2500, 250_000),
    Row("Render: HTML", "`ammonia`, in process", html, 2500, 250_000),
]
