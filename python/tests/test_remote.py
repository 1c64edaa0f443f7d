"""Reaching a gateway, and where its credentials go."""

import pickle
import secrets
import traceback
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

import pytest
import remit
from harness.certificates import ELSEWHERE, LOOPBACK, Authority
from harness.programs import eventually, reserved_port, running
from harness.remit import HOST_KEY, Remit
from scripted_model import serving

KEY = secrets.token_hex(32)


def answering(reply, heard):
    """A server that writes `reply`, with the request's credential in place of KEY."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            heard.append(self.path)
            self.wfile.write(reply.replace("KEY", self.headers["Authorization"]).encode())

        def do_GET(self):
            self.do_POST()

    return serving(Handler)


def failure_of(work):
    """All that an error reporter would collect from the package, locals included."""
    with pytest.raises(remit.Error) as failed:
        work()
    report = traceback.TracebackException.from_exception(failed.value, capture_locals=True)
    return "".join(report.format())


def test_p8_a_redirect_is_not_followed():
    elsewhere, heard = [], []
    with answering("HTTP/1.0 200 OK\r\n\r\n{}", elsewhere) as other:
        redirect = f"HTTP/1.0 307 Moved\r\nLocation: {other}/v1/tasks\r\n\r\n"
        with answering(redirect, heard) as url, pytest.raises(remit.ApiError, match="redirects"):
            remit.connect(f"{url}/remit/", KEY).open_task("sam", "acme")
    assert (heard, elsewhere) == (["/remit/v1/tasks"], [])


def test_p8_the_environments_proxy_is_not_used(start, monkeypatch):
    heard = []
    with answering("HTTP/1.0 502 No\r\n\r\n", heard) as proxy:
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy)
            monkeypatch.setenv(name.upper(), proxy)
        monkeypatch.setenv("no_proxy", "")
        assert start().open_task("sam", "acme").id
    assert heard == []


@pytest.mark.parametrize(
    "reply",
    [
        'HTTP/1.0 401 No\r\n\r\n{"error": "KEY is wrong"}',
        "HTTP/1.0 502 No\r\n\r\n<h1>KEY</h1>",
        "HTTP/1.0 200 OK\r\n\r\n[]",
        "KEY\r\n",
        "",
    ],
)
def test_p8_no_error_holds_the_key_and_nothing_is_sent_twice(reply):
    heard = []
    with answering(reply, heard) as url:
        gateway = remit.connect(url, KEY)
        assert KEY not in failure_of(lambda: gateway.open_task("sam", "acme"))
    assert len(heard) == 1


def test_p8_no_repr_or_pickle_holds_a_credential(start):
    gateway = start(env={"REMIT_HOST_KEY": KEY, "REMIT_APPROVER_KEY": KEY[::-1]})
    task = gateway.open_task("sam", "acme")
    shown = repr([(one, vars(one)) for one in (gateway, gateway.approver, task)])
    for secret in (KEY, KEY[::-1], task.expose_token()):
        assert secret not in shown
    with pytest.raises(TypeError, match="pickle"):
        pickle.dumps(task)


# `connect` sends nothing, so no address here is dialled.
@pytest.mark.parametrize(
    ("url", "key", "said"),
    [
        ("http://remit.example", KEY, "in the clear"),
        ("http://127.0.0.1.example", KEY, "in the clear"),
        (f"https://app:{KEY}@remit.example", KEY, "no user name"),
        (f"https://remit.example:{KEY}", KEY, "no user name"),
        ("127.0.0.1:7380", KEY, "https://HOST:PORT"),
        ("http://127.0.0.1:1", f"{KEY}\n", "printable ASCII"),
        ("http://127.0.0.1:1", None, "REMIT_HOST_KEY"),
        (None, KEY, "REMIT_URL"),
    ],
    ids=range(8),
)
def test_p8_a_wrong_address_or_key_is_refused_unquoted(url, key, said):
    with pytest.raises(remit.Error, match=said) as refused:
        remit.connect(url, key)
    assert KEY not in "".join(traceback.format_exception(refused.value))


def test_a_gateway_that_is_down_is_unreachable():
    with reserved_port() as port, pytest.raises(remit.UnreachableError, match="refused"):
        remit.connect(f"http://127.0.0.1:{port}", KEY).open_task("sam", "acme")


def test_a_connection_that_the_other_end_closed_is_not_used_again():
    heard = []
    with answering('HTTP/1.1 200 OK\r\nContent-Length: 16\r\n\r\n{"approvals":[]}', heard) as url:
        approver = remit.Approver(url, KEY)
        for _ in range(2):
            assert approver.pending() == []
            assert approver._link._idle[0][0].sock.recv(1) == b""
    assert len(heard) == 2


def test_pending_goes_on_past_a_page_that_ends_early(monkeypatch):
    pages = {None: ["a"], "a": ["b", "c"], "c": ["a"]}
    asked = []

    def get(_key, path):
        asked.append(dict(parse_qsl(urlsplit(path).query)))
        ids = pages[asked[-1].get("after")]
        return {"approvals": [{"id": one} for one in ids], "next": ids[-1]}

    approver = remit.Approver("http://127.0.0.1:1", KEY)
    monkeypatch.setattr(approver._link, "get", get)
    monkeypatch.setattr(remit.Operation, "of", lambda one: one["id"])
    assert approver.pending("t", wait=1) == ["a", "b", "c"]
    assert asked[1:] == [{"task": "t", "after": "a"}, {"task": "t", "after": "c"}]


@pytest.mark.parametrize("name", [LOOPBACK, ELSEWHERE], ids=["its own name", "another name"])
def test_p8_tls_needs_a_trusted_certificate_for_the_right_name(tmp_path, name):
    ca, pem = tmp_path / "ca.pem", tmp_path / "server.pem"
    Authority(ca).issue(name, pem)
    settings = {"server": {"tls": {"cert": pem, "key": pem}}}
    served = Remit(remit.write_config(tmp_path, [], settings=settings), {}, tmp_path)
    with (
        reserved_port() as port,
        running(served.command("serve", "--listen", f"127.0.0.1:{port}")),
    ):

        def opening(**options):
            gateway = remit.connect(f"https://127.0.0.1:{port}", HOST_KEY, **options)
            try:
                return gateway.open_task("sam", "acme").show()["status"]
            except remit.UnreachableError as error:
                return None if "refused" in str(error) else str(error)

        assert "CERTIFICATE_VERIFY_FAILED" in eventually("the gateway", opening)
        assert ("open" if name is LOOPBACK else "mismatch") in opening(ca=ca)
