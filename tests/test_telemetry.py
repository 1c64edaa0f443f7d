"""A real Prometheus and a real OTLP receiver, around `remit serve`."""

import contextlib
import fcntl
import json
import os
import pty
import struct
import subprocess
import termios
import threading
import urllib.error
import urllib.parse
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.fixture_server import fixture_server
from harness.network import in_own_network
from harness.programs import TOOLS, Command, eventually, reserved_port, running
from harness.remit import APPROVER_KEY, HOST_KEY

KEY = "the-key-of-the-scraper"
TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def with_telemetry(fixture, toml):
    remit = fixture.behind_remit()
    remit.config.write_text(remit.config.read_text() + toml)
    remit.variables["KEY"] = KEY
    return remit


def traces_to(port, more=""):
    url = f"http://127.0.0.1:{port}/v1/traces"
    return f'[telemetry.traces]\nurl = "{url}"\nbearer = {{ env = "KEY" }}\n{more}\n'


METRICS = '[telemetry.metrics]\nkey = { env = "KEY" }\n'


@contextlib.contextmanager
def recorder():
    """Its port, and each span that it is sent, with the attributes as a dict."""
    spans = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.headers["Authorization"] == f"Bearer {KEY}"
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            for span in body["resourceSpans"][0]["scopeSpans"][0]["spans"]:
                pairs = ((one["key"], one["value"]["stringValue"]) for one in span["attributes"])
                spans.append(span | {"attributes": dict(pairs)})
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port, spans
        server.shutdown()


@in_own_network
def test_prometheus_scrapes_bounded_series_with_its_own_key(tmp_path):
    with (
        fixture_server("modern", "http", tmp_path) as fixture,
        with_telemetry(fixture, METRICS).serve() as api,
    ):
        task = api.open_task()
        for number in range(3):
            api.call(task, "answer_ok")
            made_up = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
            api.request("POST", "/mcp", task.token, made_up | {"params": {"name": f'x"{number}'}})
        api.call(task, "test_error_handling")
        for other in ("", task.token, HOST_KEY, APPROVER_KEY):
            assert api.request("GET", "/metrics", other)[0] == 401
        assert api.request("GET", "/v1/approvals", KEY)[0] == 401
        text = api.request("GET", "/metrics", KEY)[1]
        assert not [word for word in ("dana", "acme", 'x\\"', "x_0") if word in text]

        job = {"job_name": "remit", "scrape_interval": "1s", "authorization": {"credentials": KEY}}
        job["static_configs"] = [{"targets": [f"127.0.0.1:{api.port}"]}]
        (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        prometheus = [
            TOOLS / "bin/prometheus",
            f"--config.file={tmp_path}/prometheus.yml",
            f"--storage.tsdb.path={tmp_path}/series",
            "--web.listen-address=127.0.0.1:9090",
        ]

        def ask(query):
            url = f"http://127.0.0.1:9090/api/v1/query?query={urllib.parse.quote(query)}"
            with contextlib.suppress(urllib.error.URLError):
                return [one["value"][1] for one in json.load(DIRECT.open(url))["data"]["result"]]

        with running(Command(prometheus, {})):
            assert eventually("a scrape", lambda: ask("up")) == ["1"]
            served = "mcp_server_operation_duration_seconds_count"
            assert ask(served + '{gen_ai_tool_name="answer_ok",error_type=""}') == ["3"]
            assert ask(served + '{error_type="tool_error"}') == ["1"]
            assert ask(served + '{error_type="denied"}') == ["3"]
            assert ask('remit_stops_total{outcome="denied"}') == ["3"]
            sent = 'sum(mcp_client_operation_duration_seconds_count{upstream="fixture"})'
            assert ask(sent) == ["4"]
            assert (ask("remit_healthy"), ask("remit_approvals_pending")) == (["1"], ["0"])


@in_own_network
def test_the_opentelemetry_collectors_receiver_takes_the_spans(tmp_path):
    """otel-tui is the Collector's OTLP receiver with a screen, on which the spans must appear."""
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 50, 240, 0, 0))
    os.set_blocking(screen, False)
    shown = bytearray()

    def shows(text):
        with contextlib.suppress(BlockingIOError):
            shown.extend(os.read(screen, 1 << 20))
        return text in shown

    viewer = subprocess.Popen(
        ["setsid", "--ctty", TOOLS / "bin/otel-tui", "--host", "127.0.0.1"],
        env={"HOME": str(tmp_path), "TERM": "xterm", "AUTH_TOKEN": KEY, "PATH": os.defpath},
        stdin=terminal,
        stdout=terminal,
    )
    with (
        fixture_server("modern", "http", tmp_path) as fixture,
        with_telemetry(fixture, traces_to(4318, 'service_name = "desk-gateway"')).serve() as api,
    ):
        task = api.open_task()
        eventually("the span", lambda: api.call(task, "answer_ok") and shows(b"answer_ok"))
        assert shows(b"desk-gateway")
    viewer.kill()


def test_a_callers_trace_goes_through_to_the_upstream_and_its_baggage_does_not(tmp_path):
    with recorder() as (port, spans), fixture_server("legacy", "http", tmp_path) as fixture:
        with with_telemetry(fixture, traces_to(port)).serve() as api:
            task = api.open_task()
            meta = {"traceparent": f"00-{TRACE}-{CALLER}-01", "baggage": "a=b", "tracestate": "c=d"}
            api.call(task, "echo_region", arguments={"region": "private-words"}, _meta=meta)
            refused = api.call(task, "echo_region", arguments={"other": 1})
            api.call(task, "answer_ok", _meta={"traceparent": f"00-{'1' * 32}-{CALLER}-00"})
        # Stopping sends what is left.
        client, server, denied = spans
        traced, unsampled = (params["_meta"] for params in fixture.received("tools/call"))

    assert (server["traceId"], server["parentSpanId"], server["kind"]) == (TRACE, CALLER, 2)
    assert (client["traceId"], client["parentSpanId"]) == (TRACE, server["spanId"])
    assert traced == {"traceparent": f"00-{TRACE}-{client['spanId']}-01"}
    assert unsampled["traceparent"].startswith(f"00-{'1' * 32}-")
    assert unsampled["traceparent"].endswith("-00")
    assert server["name"] == client["name"] == "tools/call echo_region"
    assert server["attributes"]["gen_ai.tool.name"] == "echo_region"
    assert (client["kind"], client["attributes"]["remit.upstream"]) == (3, "fixture")
    assert int(server["startTimeUnixNano"]) <= int(client["startTimeUnixNano"])
    assert denied["traceId"] != TRACE and "parentSpanId" not in denied
    assert (denied["status"], denied["attributes"]["error.type"]) == ({"code": 2}, "denied")
    assert denied["attributes"]["remit.decision.id"] == refused["_meta"]["dev.remit/decision"]["id"]
    assert not [word for word in ("private-words", "dana", "acme") if word in json.dumps(spans)]


def test_with_traces_off_no_context_reaches_the_upstream(tmp_path):
    with fixture_server("legacy", "http", tmp_path) as fixture:
        with fixture.behind_remit().serve() as api:
            api.call(api.open_task(), "answer_ok", _meta={"traceparent": f"00-{TRACE}-{CALLER}-01"})
            assert api.request("GET", "/metrics", "")[0] == 401
        assert [TRACE in json.dumps(call) for call in fixture.received("tools/call")] == [False]


def test_a_receiver_that_is_down_stops_no_call_and_its_loss_is_counted(tmp_path):
    with (
        reserved_port() as closed,
        fixture_server("legacy", "http", tmp_path) as fixture,
        with_telemetry(fixture, METRICS + traces_to(closed)).serve() as api,
    ):
        assert not api.call(api.open_task(), "answer_ok").get("isError")
        lost = "remit_spans_dropped_total 2\n"
        eventually("the loss", lambda: lost in api.request("GET", "/metrics", KEY)[1])
