//! Structured logs and completions. Metrics and traces meet real receivers in `tests/test_telemetry.py`.

use crate::harness::*;

#[tokio::test]
async fn p8_each_json_log_line_is_one_object_whatever_a_caller_sends() {
    let site = Site::new().await;
    let server = Server::start_with(&site, "--log debug --log-format json").await;
    let agent = server.agent().await;
    agent.call(&server, "get_ticket", ticket("A4")).await;
    let call = json!({ "tool": format!("x\"}}\n\u{1b}[2J {HOST_KEY}") });
    server.api(&agent.token, "/v1/calls", Some(call)).await;
    server.stop().await;

    let log = site.read("serve.log");
    assert!(!log.contains(HOST_KEY) && !log.contains('\u{1b}'), "{log}");
    let lines = Vec::from_iter(log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let calls = Value::from_iter(lines.into_iter().filter(|line| line["message"] == "call"));
    assert_eq!(column(&calls, "outcome"), ["ok", "denied"]);
    assert_eq!((&calls[0]["action"], &calls[0]["task"]), (&json!("get_ticket"), &json!(agent.task)));
    assert_eq!(calls[1].get("action"), None, "what the model wrote is not logged");
    assert_has(
        &site.remit(&format!("explain {}", calls[0]["decision"].as_str().unwrap())).await.success(),
        "get_ticket",
    );
}

#[tokio::test]
async fn mistakes_in_the_telemetry_tables_are_named() {
    let site = Site::new().await;
    site.write("short.key", "short");
    for (toml, message) in [
        ("[telemetry.metrics]\nkey = { file = 'short.key' }", "shorter than 16"),
        ("[telemetry.traces]\nurl = 'http://traces.example/v1/traces'", "not an https address"),
        ("[telemetry.traces]\nurl = 'https://traces.example'\nsample = nan", "sample"),
    ] {
        site.restore();
        site.append("remit.toml", toml);
        site.remit("check").await.fails_with(message);
    }
}

#[tokio::test]
async fn bash_completes_a_subcommand() {
    let complete = r#"eval "$($0 completions bash)"; COMP_WORDS=(remit audit ver); COMP_CWORD=2
        _remit remit ver audit; echo "${COMPREPLY[@]}""#;
    let mut bash = tokio::process::Command::new("bash");
    bash.args(["-c", complete, env!("CARGO_BIN_EXE_remit")]);
    assert_eq!(Ran::to_end(&mut bash).await.success(), "verify\n");
}
