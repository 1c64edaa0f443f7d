"""The tools that reach a web site, a database, an API or a mail server, through `POST /mcp`."""

import contextlib
import email
import email.message
import email.policy
import json
import smtplib
import sqlite3
from collections.abc import Callable
from typing import Any

from ..checks import expect, holds, text_of, without_tags
from ..inputs import encode
from ..site import Site
from ..timing import Clock, Jobs, Row
from ..wire import tool_call
from .common import served

DIRECT = "The same request, directly"
SQLITE = "SQLite, in the caller's process"
SELECT = "SELECT id, tenant, body FROM notes WHERE tenant = :tenant"
INSERT = "INSERT INTO notes (tenant, body) VALUES (:tenant, :body)"
DATABASE = f"""
[upstreams.shop]
internal = true
database.sqlite = "shop.sqlite"
database.queries.list = {{ sql = "{SELECT}", args.tenant.from = "principal.tenant" }}
database.queries.add.sql = "{INSERT}"
database.queries.add.args = {{ tenant.from = "principal.tenant", body.type = "text" }}
tools.list.tier = 0
tools.add = {{ tier = 2, args.body.role = "content" }}
"""


def _tool(site: Site, config: str, name: str, request: str = "") -> Callable[..., Any]:
    """Each call is in a new task, which has a grant of the tool."""
    api = site.serve(config)

    def call(clock: Clock, **arguments: object) -> Any:
        task, body = api.open_task(request, name), tool_call(name, **arguments)
        with clock:
            answer = api.http.send("/mcp", task.token, body)
        text_of(result := answer.json()["result"])
        return result

    return call


def _fetch(site: Site, name: str, content: str, text: str) -> Jobs:
    url = f"{site.web.url}/{name}"
    # One page, so that the whole text is checked.
    config = f'upstreams.web.fetch = {{ hosts = ["{site.web.url}"], page_bytes = 1048576 }}'
    call = _tool(site, config, "fetch", f"Read {url}")

    def job(clock: Clock) -> None:
        holds(text_of(call(clock, url=url)), text)

    return job, served(site, name, content.encode())


def fetch_text(site: Site, size: int) -> Jobs:
    return _fetch(site, "page.txt", text := site.inputs.text(size), text)


def fetch_html(site: Site, size: int) -> Jobs:
    return _fetch(site, "page.html", page := site.page(size), without_tags(page))


def _database(site: Site, rows: int) -> sqlite3.Connection:
    database = site.stack.enter_context(
        contextlib.closing(sqlite3.connect(site.top / "shop.sqlite"))
    )
    with database:
        database.execute("CREATE TABLE notes (id INTEGER PRIMARY KEY, tenant TEXT, body TEXT)")
        database.executemany(INSERT, site.inputs.records(rows))
    database.row_factory = sqlite3.Row
    return database


def select(site: Site, count: int) -> Jobs:
    database, call = _database(site, count), _tool(site, DATABASE, "list")

    def job(clock: Clock) -> None:
        found = call(clock)["structuredContent"]
        expect(len(found["rows"]) == min(count, 1000), found)

    def direct(clock: Clock) -> None:
        with clock:
            found = encode([dict(row) for row in database.execute(SELECT, {"tenant": "acme"})])
        expect(len(json.loads(found)) == count, found)

    return job, direct


def insert(site: Site, size: int) -> Jobs:
    database, call = _database(site, 0), _tool(site, DATABASE, "add")

    def check(body: str) -> None:
        [[last]] = database.execute("SELECT body FROM notes ORDER BY id DESC LIMIT 1")
        expect(last == body, last)

    def job(clock: Clock) -> None:
        call(clock, body=(body := site.inputs.text(size, clock.turn)))
        check(body)

    def direct(clock: Clock) -> None:
        body = site.inputs.text(size, -1)
        with clock, database:
            database.execute(INSERT, {"tenant": "acme", "body": body})
        check(body)

    return job, direct


def http_api(site: Site, count: int) -> Jobs:
    config = f"""
        [upstreams.shop]
        api = {{ url = "{site.web.url}", routes.list.route = "GET /notes.json" }}
        tools.list.tier = 0
    """
    call = _tool(site, config, "list")

    def job(clock: Clock) -> None:
        found = call(clock)["structuredContent"]
        expect(len(found["items"]) == count, found)

    return job, served(site, "notes.json", encode(site.inputs.records(count)))


def mail(site: Site, size: int) -> Jobs:
    port, to = site.port_of("smtp"), "ann@example.com"
    config = f"""
        [upstreams.mail]
        internal = true
        smtp = {{ server = "127.0.0.1:{port}", tls = "none", from = "help@example.com" }}
    """
    call, body = _tool(site, config, "send_email", f"Write to {to}"), site.inputs.text(size)

    def check() -> None:
        file = site.top / "mail.eml"
        holds(
            email.message_from_bytes(file.read_bytes(), policy=email.policy.SMTP).get_content(),
            body,
        )
        file.unlink()

    def job(clock: Clock) -> None:
        call(clock, to=to, subject="Notes", body=body)
        check()

    def direct(clock: Clock) -> None:
        with clock, smtplib.SMTP("127.0.0.1", port, "localhost") as relay:
            letter = email.message.EmailMessage()
            letter["Subject"] = "Notes"
            letter.set_content(body)
            relay.send_message(letter, "help@example.com", to)
        check()

    return job, direct


ROWS = [
    Row("Fetch: text", DIRECT, fetch_text, 5000, 500_000),
    Row("Fetch: HTML", DIRECT, fetch_html, 5000, 500_000),
    Row("SQL: select", SQLITE, select, 1, 1000, "rows"),
    Row("SQL: insert", SQLITE, insert),
    Row("HTTP tool: get", DIRECT, http_api, 1, 1000, "records"),
    Row("Mail: send", "Python's `smtplib`", mail),
]
