//! Inline secrets, and variables.

use super::*;

const TOKEN: &str = "tok-Zq81xLm20vB7nR4w";

#[tokio::test]
async fn p8_inline_secrets_move_to_private_files_and_still_reach_their_server() {
    let secrets = [TOKEN, "k3y-from-an-option", "s3cond-one \"$(id)\"", "pw4database77", "h3ader-value-991"];
    let arguments = [
        "--api-key",
        secrets[1],
        &format!("--token={}", secrets[2]),
        &format!("postgres://app:{}@localhost/shop", secrets[3]),
        "--header",
        &format!("Authorization: Bearer {}", secrets[4]),
        "$HOME `id` 'plain'",
    ];
    let env = json!({ "NOTES_TOKEN": TOKEN, "NOTES_MODE": "fast", "NOTES_PORT": 80, "DB_PW": "unmarked" });
    let machine = with_servers(
        |machine| json!({ "notes": with(machine.notes("notes", &arguments), json!({ "env": env })) }),
    );
    machine.edit("~/.claude.json", "\"command\"", &format!("// was {TOKEN}\n\"command\""));
    let said = machine.init().await;
    assert!(!said.contains("unmarked"), "{said}");
    let data = machine.path("~/.local/state/remit");
    for secret in secrets {
        assert!(!said.contains(secret), "{said}");
        let holders = machine.holders(secret);
        assert!(holders.iter().any(|(path, _)| path.starts_with(data.join("secrets"))), "{secret}");
        assert!(holders.iter().all(|(path, mode)| path.starts_with(&data) && *mode == 0o600), "{holders:?}");
    }

    let mut client = machine.start(&machine.entry());
    assert_eq!(client.tools().await, NOTES_TOOLS);
    let file = &machine.holders(TOKEN).pop().unwrap().0;
    assert_eq!(
        client.call("project_read_file", json!({ "path": file })).await.decision("outcome"),
        Some("denied")
    );
    client.leave().await;
    let started = machine.logged("notes", "args").pop().unwrap();
    assert_eq!((&started["args"], &started["dir"]), (&json!(arguments), &json!("/")));
    let got = ["NOTES_TOKEN", "NOTES_MODE", "NOTES_PORT"].map(|name| started["env"][name].as_str().unwrap());
    assert_eq!(got, [TOKEN, "fast", "80"]);
}

#[tokio::test]
async fn p8_a_remote_servers_header_becomes_a_handle_and_its_address_is_not_shown_whole() {
    let journal = tempfile::tempdir().unwrap();
    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp?team=unmarked&key=in-th3-addre55", socket.local_addr().unwrap());
    tokio::spawn(support_desk::Desk::open(journal.path()).unwrap().serve_http(socket));
    let headers = json!({ "Authorization": format!("Bearer {TOKEN}"), "X-Api-Key": "an0ther-s3cret", "X-Team": "blue" });
    let machine = with_servers(|_| json!({ "desk": { "type": "http", "url": url, "headers": headers } }));
    let said = machine.init().await;
    assert!(
        [TOKEN, "an0ther-s3cret", "in-th3-addre55", "unmarked"].iter().all(|secret| !said.contains(secret)),
        "{said}"
    );
    let desk = &machine.settings(config_of(&machine.entry()))["upstreams"]["desk"];
    assert_eq!(desk["bearer"], json!({ "secret": "desk-bearer" }));
    assert_eq!(desk["headers"], json!({ "X-Api-Key": { "secret": "desk-x-api-key" }, "X-Team": "blue" }));
    assert_eq!(desk["url"], json!({ "secret": "desk-url" }));
    let (holders, data) = (machine.holders("in-th3-addre55"), machine.path("~/.local/state/remit"));
    assert!(holders.iter().all(|(path, mode)| path.starts_with(&data) && *mode == 0o600), "{holders:?}");
    assert_has(&machine.init().await, "nothing to change");
    let mut client = machine.start(&machine.entry());
    assert!(client.tools().await.contains(&"get_ticket".to_owned()));
    client.leave().await;
}

#[tokio::test]
async fn each_agents_variables_stay_variables_and_are_handed_on() {
    let mut machine = Machine::new();
    machine.variables =
        vec![("A", "value-of-a"), ("B", "value-of-b"), ("C", "value-of-c"), ("D", "value-of-d")];
    let server = |id: &str, more: &[&str], rest| json!({ id: with(machine.notes(id, more), rest) });
    let claude = server("a", &["${UNSET:-default}"], json!({ "env": { "GOT": "<${A}>" } }));
    machine.write("~/.claude.json", json!({ "mcpServers": claude }));
    let cursor = server(
        "b",
        &["${workspaceFolder}/x", "${userHome}", "${LATER}"],
        json!({ "env": { "GOT": "${env:B}" } }),
    );
    machine.write("~/.cursor/mcp.json", json!({ "mcpServers": cursor }));
    let gemini = server("c", &["pa$word"], json!({ "env": { "GOT": "$C" } }));
    machine.write("~/.gemini/settings.json", json!({ "mcpServers": gemini }));
    let codex = server("d", &["${A}"], json!({ "env_vars": ["D", "UNSET"] }));
    machine.write("~/.codex/config.toml", in_toml(json!({ "mcp_servers": codex })));
    machine.init().await;
    assert_eq!(machine.holders("value-of"), []);
    assert_eq!(
        machine.settings(".codex/config.toml")["mcp_servers"]["remit"]["env_vars"],
        json!(["A", "B", "C", "D"])
    );
    assert_eq!(machine.settings(".cursor/mcp.json")["mcpServers"]["remit"]["env"]["A"], "${env:A}");
    assert_eq!(machine.settings(".gemini/settings.json")["mcpServers"]["remit"]["env"]["B"], "${B}");

    machine.variables[0].1 = "rotated";
    for entry in [machine.entry(), machine.settings("~/.claude.json")["mcpServers"]["remit"].clone()] {
        let mut client = machine.start(&entry);
        crate::harness::eventually("all four answer", async || client.tools().await.len() == 12).await;
        client.leave().await;
        let [a, b, c, d] = ["a", "b", "c", "d"].map(|id| machine.logged(id, "args").pop().unwrap());
        let got = [&a["env"]["GOT"], &b["env"]["GOT"], &c["env"]["GOT"], &d["env"]["D"]];
        assert_eq!(got, ["<rotated>", "value-of-b", "value-of-c", "value-of-d"]);
        assert_eq!([&a["args"][0], &c["args"][0], &d["args"][0]], ["default", "pa$word", "${A}"]);
        assert_eq!(b["args"], json!([machine.path("x"), machine.path("~/"), "${LATER}"]));
    }
}

#[tokio::test]
async fn an_editors_input_or_an_unset_variable_waits_until_it_is_given() {
    let mut machine = Machine::new();
    let server = |id, value| with(machine.notes(id, &[]), json!({ "env": { "GOT": value } }));
    let servers =
        json!({ "asked": server("asked", "${input:api-key}"), "unset": server("unset", "${env:LATER}") });
    machine.write(".vscode/mcp.json", json!({ "servers": servers }));
    let said = machine.init().await;
    assert_has(&said, "with the value in REMIT_INPUT_API_KEY");
    assert_has(&said, "LATER is not set");
    assert_eq!(machine.settings(".vscode/mcp.json")["servers"], servers);

    machine.variables = vec![("REMIT_INPUT_API_KEY", "typed once"), ("LATER", "now")];
    assert!(!machine.init().await.contains("typed once"));
    assert_eq!(names(&machine.settings(".vscode/mcp.json")["servers"]), ["remit"]);
    assert_eq!(machine.logged("asked", "args")[0]["env"]["GOT"], "typed once");
    assert_eq!(machine.holders("typed once\n").len(), 1);
}

#[tokio::test]
async fn p8_a_secret_inside_a_url_or_json_is_neither_shown_nor_left_in_the_configuration() {
    let secrets = ["Hq72LmZx90Pw", "Jk29xPq77Lm", "a81Bc92Cd03De14Ef25Fg36Gh", "Tt77abcdEF", "Uu88tide"];
    let arguments = [
        "--config",
        &json!({ "auth": { "apiKey": secrets[0] } }).to_string(),
        &format!("https://notes.example/mcp?api_key={}", secrets[1]),
        &format!("https://notes.example/s/{}/mcp", secrets[2]),
        "https://notes.example/plain?page=2",
    ];
    let env = json!({ "HEADERS": json!({ "X-Api-Key": secrets[3] }).to_string(), "MYSQL_PWD": secrets[4] });
    let machine = with_servers(
        |machine| json!({ "notes": with(machine.notes("notes", &arguments), json!({ "env": env })) }),
    );
    let (said, config) = (machine.init().await, machine.read(config_of(&machine.entry())));
    for secret in secrets {
        assert!(!said.contains(secret) && !config.contains(secret), "{secret}: {said}");
    }
    assert_has(&config, arguments[4]);
    assert_eq!(machine.logged("notes", "args")[0]["args"], json!(arguments));
}

#[tokio::test]
async fn an_unset_variable_stops_only_the_server_that_needs_it() {
    let mut machine = with_servers(
        |machine| json!({ "needy": machine.notes("needy", &["${NOTES_HOME}/a"]), "notes": machine.notes("notes", &[]) }),
    );
    machine.variables = vec![("NOTES_HOME", "/srv")];
    machine.run("init --yes --accept needy --accept notes").await.success();
    for variables in [vec![], vec![("NOTES_HOME", "")]] {
        machine.variables = variables;
        let mut client = machine.start(&machine.entry());
        assert_eq!(client.call("notes_search_notes", json!({})).await.decision("outcome"), None);
        client.leave().await;
    }
    assert_eq!((machine.logged("needy", "args").len(), machine.logged("notes", "called").len()), (1, 2));
    machine.variables.clear();
    assert_has(&machine.init().await, "nothing to change");
    machine.edit(config_of(&machine.entry()), "optional = true", "");
    machine.run("init --yes").await.fails_with("`NOTES_HOME` is not set");
}
