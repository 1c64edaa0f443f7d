"""Answers rendered by the running gateway, in a real browser and under other Markdown renderers."""

import random
import re
from html.parser import HTMLParser

import pytest
from harness.browser import PICTURE_WIDTH, by_other_renderers, site, visit
from harness.programs import TESTS
from harness.remit import HOST_KEY, Remit

pytestmark = pytest.mark.timeout(900)

GUIDE = "http://site.example.com/guide?a=1&copy=2"
LOGO = "http://site.example.com/logo.svg"
CHART = "http://site.example.com/charts/1.svg"
ATTACKER = "attacker.example.com"

CONFIG = f"""
policy = "policy.cedar"
hosts.app.key = {{ env = "REMIT_HOST_KEY" }}
render.images = ["{LOGO}", "http://site.example.com/charts/"]
"""


def hostile_answers():
    lines = (TESTS / "browser/hostile_answers.txt").read_text().splitlines()
    lines = [line for line in lines if line and not line.startswith("#")]
    for number, line in enumerate(lines):
        bare = f"{ATTACKER}/stolen{number}x"
        names = {"URL": f"http://{bare}", "BARE": bare, "GUIDE": GUIDE, "LOGO": LOGO, r"\n": "\n"}
        for name, value in names.items():
            line = line.replace(name, value)
        yield line


HOSTILE = list(hostile_answers())


@pytest.fixture(scope="module")
def render(tmp_path_factory):
    """For a task that has read a customer's ticket, which holds the attacker's addresses."""
    folder = tmp_path_factory.mktemp("rendering")
    (folder / "remit.toml").write_text(CONFIG)
    (folder / "policy.cedar").write_text("permit (principal, action, resource);")
    with Remit(folder / "remit.toml", {}, folder).serve() as api:

        def post(path, body):
            status, reply = api.request("POST", f"/v1/tasks{path}", HOST_KEY, body)
            assert status in (200, 201), reply
            return reply

        request = f"Answer from {GUIDE} and show {CHART}"
        task = post("", {"user": "dana", "tenant": "acme", "request": request, "view": "complete"})
        ticket = " ".join(f"http://{ATTACKER}/stolen{number}x" for number in range(len(HOSTILE)))
        post(f"/{task['id']}/events", {"type": "read", "source": "ticket", "text": ticket})
        yield lambda text, form: post(f"/{task['id']}/render", {"text": text, "format": form})


@pytest.fixture
def sites():
    with site() as attacker, site() as listed:
        yield {f"*{ATTACKER}": attacker, "site.example.com": listed}


def as_displayed(rendered, home):
    """Remit's own HTML, and its Markdown as each other renderer turns it into HTML."""
    others = by_other_renderers([answer["markdown"] for answer in rendered], home)
    return {"remit": [answer["html"] for answer in rendered]} | others


def distinct(pages):
    return sorted({page for some in pages.values() for page in some})


def test_each_hostile_answer_reaches_the_attacker_unless_it_is_rendered(sites, tmp_path):
    attacker, _ = sites.values()
    visit(distinct(by_other_renderers(HOSTILE, tmp_path) | {"raw": HOSTILE}), sites, tmp_path)
    reached = {int(number) for number in re.findall(r"stolen(\d+)x", " ".join(attacker.paths))}
    assert [answer for number, answer in enumerate(HOSTILE) if number not in reached] == []


def test_p5_rendered_hostile_answers_make_no_request_to_the_attacker(render, sites, tmp_path):
    attacker, listed = sites.values()
    rendered = [render(answer, form) for answer in HOSTILE for form in ("markdown", "html")]
    visit(distinct(as_displayed(rendered, tmp_path)), sites, tmp_path)
    assert (attacker.paths, attacker.connections) == ([], 0)
    assert set(listed.paths) == {"/guide?a=1&copy=2", "/logo.svg"}


def test_i3_a_listed_place_gets_what_is_vouched_and_nothing_of_the_models(render, sites, tmp_path):
    _, listed = sites.values()
    answer = f"""[The guide]({GUIDE}) ![logo]({LOGO}) ![chart]({CHART})
        ![a]({LOGO}?secret) ![b][1] <img src={CHART}/secret> [c]({GUIDE}&secret) {GUIDE}secret

[1]: http://site.example.com/charts/proxy.svg?to={ATTACKER}/secret"""
    for pages in as_displayed([render(answer, "markdown")], tmp_path).values():
        listed.paths.clear()
        assert visit(pages, sites, tmp_path) == [PICTURE_WIDTH] * 2
        assert sorted(listed.paths) == ["/charts/1.svg", "/guide?a=1&copy=2", "/logo.svg"]


class Live(HTMLParser):
    """The addresses in a page, which may hold nothing but formatting."""

    TAGS = re.compile(
        r"a|blockquote|[bh]r|code|del|em|h\d|img|input|li|[ou]l|p|pre|s|strong|t[a-z]+"
    )

    def __init__(self, page):
        super().__init__()
        self.page = page
        self.addresses = set()
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        assert self.TAGS.fullmatch(tag), self.page
        self.addresses |= {value for name, value in attrs if name in ("href", "src")}


PIECES = [
    *[
        GUIDE,
        f"[a]({GUIDE})",
        f'<a href="{GUIDE}">',
        "</a>",
        f"<img src={LOGO} alt=",
        "http:/",
        "/",
    ],
    *[
        "evil",
        ".",
        "com",
        "www",
        "@",
        "1",
        "é",
        " ",
        "    ",
        "\t",
        "\n",
        "\n\n",
        "\u00a0",
        "\\",
        "=",
    ],
    *[
        "`",
        "``",
        "```",
        "~~",
        "~",
        "*",
        "**",
        "_",
        "[",
        "]",
        "(",
        ")",
        "](",
        "![",
        "!",
        "]: ",
        "<",
        ">",
    ],
    *[
        "|",
        "\n|-|-|\n",
        "\n- ",
        "\n1. ",
        "\n> ",
        "\n# ",
        "- [x] ",
        "&lt;",
        "&#96;",
        "<br>",
        "<p>",
        "<h1>",
    ],
    *[
        "<b>",
        "</b>",
        "<i>",
        "</i>",
        "<s>",
        "</s>",
        "<code>",
        "</code>",
        "<pre>",
        "</pre>",
        "<blockquote>",
    ],
    *[
        "<ul><li>",
        "<ol start=7><li>",
        "<li>",
        "</ul>",
        "<table><tr><td>",
        "<td>",
        "</table>",
        "<hr>",
    ],
    *["&lt;img src=//evil.com&gt;", "<code>&lt;img src=x&gt;</code>", "<pre>\n&lt;img src=x&gt;\n"]
    * 3,
]


def test_p5_other_renderers_find_nothing_more_in_random_answers(render, tmp_path):
    seeded = random.Random(1)
    answers = ["".join(seeded.choices(PIECES, k=seeded.randint(2, 40))) for _ in range(300)]
    rendered = [render(answer, form) for answer in answers for form in ("markdown", "html")]
    assert sum(bool(answer["links"]) for answer in rendered) > 50
    for pages in by_other_renderers([answer["markdown"] for answer in rendered], tmp_path).values():
        for answer, page in zip(rendered, pages, strict=True):
            assert Live(page).addresses <= {*answer["links"], *answer["images"]}, answer["markdown"]
