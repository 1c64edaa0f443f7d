//! Every kind of upstream has a stand-in.

use std::net::TcpListener;

use super::project::{OFFICE, Project, snapshot};
use crate::harness::*;

const EVERYTHING: &str = r#"
policy = "policy.cedar"
store = { env = "STORE_URL" }
credentials.key = { file = "no/root.key" }
hosts.app.key = { env = "HOST_KEY" }
secrets.token = { command = ["/bin/sh", "-c", "echo x > ran; echo secret"], upstreams = ["local"] }
webhooks.chat = { url = "http://ADDRESS/hook", secret = { env = "HOOK_KEY" } }
detectors.guard = { url = "http://ADDRESS/score", key = { env = "GUARD_KEY" } }

[resources.repo]
lookup = { upstream = "remote", tool = "repo", args = { o = { from = "resource.1" }, r = { from = "resource.2" } } }
tenant = "/org"

[upstreams.remote]
url = "http://ADDRESS/mcp"
bearer = { file = "no/token" }
tools.show = { tier = 0, resource = "repo:{owner}/{name}" }
tools.find = { tier = 0, result = { records = "/all/*", keep = ["id"], cursor = { at = "/next", arg = "page" } } }
tools.run = { runs = { tool = "name", args = "input" } }
tools.wipe = { hidden = true }
prompts.draft = { tier = 0 }
resources."docs://{page}" = { tier = 0 }

[upstreams.local]
command = ["/bin/sh", "-c", "echo x > ran"]
env.TOKEN = { secret = "token" }
prefix = "local_"
tools.note = { tier = 1, args."/files/*/text" = { role = "content" } }

[upstreams.library]
library = true
tools.add = { tier = 0 }

[upstreams.host]
host.definitions = "tools.json"
tools.ring = { tier = 1, args.times = { role = "control", kind = "integer", max = 3 } }

[upstreams.web]
fetch.hosts = ["http://ADDRESS"]
audience = ["site:ADDRESS"]

[upstreams.shop]
api = { url = "${SHOP_URL}", bearer = { env = "SHOP_KEY" }, routes.orders.route = "GET /orders" }
tools.orders = { tier = 0 }

[upstreams.books]
database = { postgres = { env = "BOOKS_URL" }, queries.total.sql = "SELECT 1" }
tools.total = { tier = 0 }

[upstreams.mail]
smtp = { server = "ADDRESS", from = "a@acme.example", user = "a", password = { env = "SMTP_PASSWORD" } }

[workspaces.app]
root = "app"
exec = {}
sandbox = { bubblewrap = "/no/bwrap", read = ["/no/toolchain"] }

[workspaces.gone]
root = "${CHECKOUT}/gone"
prefix = "gone_"
"#;

#[tokio::test]
async fn no_upstream_is_started_nothing_is_sent_and_no_secret_is_needed() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let project = Project::new(&EVERYTHING.replace("ADDRESS", &address));
    project.write("app/kept.txt", "kept");
    project.write("tools.json", r#"[{ "name": "ring", "parameters": { "properties": { "times": {} } } }]"#);
    let calls = [
        "call = 'show', args = { owner = 'acme', name = 'app' }, expect = 'runs'",
        "call = 'show', args = { owner = 'acme', name = 'x' }, expect = 'denied', reason = 'missing'",
        "call = 'run', args = { name = 'show', input = { owner = 'b', name = 'c' } }, expect = 'denied', reason = 'other_tenant'",
        "call = 'find', result = { all = [{ id = 'one', pin = 'x9' }], next = 'p2' }, shows = 'one', hides = 'x9', expect = 'runs'",
        "call = 'find', error = 'boom', expect = 'runs', hides = 'boom'",
        "call = 'wipe', expect = 'denied'",
        "call = 'novel', args.any = 1, expect = 'asks', reason = 'tier_3'",
        "prompt = 'draft', args.tone = 'dry', result = 'Dear', shows = 'Dear', expect = 'runs'",
        "uri = 'docs://intro', result = 'Hello', shows = 'Hello', expect = 'runs'",
        "call = 'local_note', args.files = [{ text = 'a' }], expect = 'runs'",
        "call = 'add', args.day = 2030-01-02, sent.day = '2030-01-02', expect = 'runs'",
        "call = 'ring', args.times = 3, result = 'rang', shows = 'rang', expect = 'runs'",
        "call = 'ring', args.times = 4, expect = 'asks', answer = 'approve', sent.times = 4",
        "call = 'fetch', args.url = 'http://ADDRESS/', expect = 'asks', answer = 'approve'",
        "call = 'orders', expect = 'runs'",
        "call = 'total', expect = 'runs'",
        "call = 'send_email', args = { to = 'b@acme.example', subject = 's', body = 'b' }, expect = 'asks', answer = 'approve'",
        "call = 'write_file', args = { path = 'kept.txt', content = 'lost' }, expect = 'runs'",
        "call = 'read_file', args.path = '.env', expect = 'denied', reason = 'out_of_reach'",
        "call = 'run_command', args.command = ['touch', 'ran'], expect = 'runs'",
        "call = 'gone_write_file', args = { path = 'a', content = 'b' }, expect = 'runs'",
    ];
    let scenario = |(n, call)| format!("[[scenario]]\nname = '{n}'\nstep = [{{ {call} }}]\n");
    let head =
        "uncontracted.remote = ['novel']\nrecords.repo = { 'acme/app'.org = 'local', 'b/c'.org = 'b' }\n";
    let scenarios: String = calls.into_iter().enumerate().map(scenario).collect();
    project.scenarios(&format!("{head}{scenarios}").replace("ADDRESS", &address));
    std::fs::create_dir(project.path("tmp")).unwrap();
    let before = snapshot(&project.path(""));

    let ran = Ran::to_end(project.command("test").env("TMPDIR", project.path("tmp"))).await;
    assert_eq!(ran.code, Some(0), "{}{}", ran.stdout, ran.stderr);
    assert_has(&ran.stdout, &format!("{} passed", calls.len()));
    assert_eq!(snapshot(&project.path("")), before);
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[tokio::test]
async fn with_a_lock_file_its_schemas_hold_and_an_upstream_outside_it_is_withheld() {
    let toml = "policy = 'policy.cedar'\n[upstreams.a]\nlibrary = true\ntools.find.tier = 0\n\
        [upstreams.b]\nlibrary = true\ntools.other.tier = 0";
    let project = Project::new(toml);
    let find = json!({ "name": "find", "inputSchema": { "properties": { "query": { "type": "string" } } } });
    let tools = json!({ "tool:find": find, "tool:drop": { "name": "drop" } });
    project.write("remit.lock", &json!({ "version": 1, "upstreams": { "a": tools } }).to_string());
    project.scenarios(
        "[[scenario]]\nname = 'locked'\nstep = [
          { call = 'find', args.query = 'x', expect = 'runs' },
          { call = 'find', args.query = 1, expect = 'denied', reason = 'invalid_arguments' },
          { call = 'find', args.qeury = 'x', expect = 'denied', reason = 'invalid_arguments' },
          { call = 'drop', expect = 'asks' },
          { call = 'other', expect = 'denied', reason = 'definition_withheld' },
        ]",
    );
    project.ends("test", 0).await;
    project.edit("remit.toml", "tools.find.", "tools.fnid.");
    assert_has(&project.ends("test", 2).await, "remit.toml:4: upstream `a` has no tool `fnid`");
}

#[tokio::test]
async fn a_variable_comes_from_the_file_before_the_environment() {
    let project = Project::new(&OFFICE.replace("*@acme.example", "*@${DOMAIN}"));
    let scenario = "[[scenario]]\nname = 'a'\ngrants = [{ tool = 'send', max = 1 }]\n\
        step = [{ call = 'send', args = { to = 'jo@acme.example', body = '${DOMAIN}' }, expect = 'runs' }]";
    project.scenarios(scenario);
    assert_has(&project.ends("test", 1).await, "DOMAIN is not set, so `domain.invalid` stood for it");
    Ran::to_end(project.command("test").env("DOMAIN", "acme.example")).await.success();
    project.scenarios(&format!("env.DOMAIN = 'acme.example'\n{scenario}"));
    Ran::to_end(project.command("test").env("DOMAIN", "other.example")).await.success();
}
