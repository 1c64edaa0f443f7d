//! `remit check`, `remit schema`, and what all commands share.

use std::process::Stdio;

use crate::harness::*;

#[tokio::test]
async fn check_passes_the_example_without_reaching_the_desk() {
    let site = Site::new().await;
    assert_has(&site.remit("check --offline").await.success(), "Upstreams: 1. Contracts: 12.");
    assert_eq!(site.desk.journal().requests().unwrap().len(), 0);
}

#[tokio::test]
async fn f1_a_mistake_is_shown_with_its_file_line_and_fix() {
    let site = Site::new().await;
    for (file, from, to, fix) in [
        ("policy.cedar", "resource.project)", "resource.projekt)", "`project`"),
        ("policy.cedar", r#"Action::"get_invoice""#, r#"Action::"get_invoise""#, "get_invoice"),
        ("remit.toml", "result.keep", "result.kepe", "`keep`"),
        ("remit.toml", "\"ticket:{ticket_id}\"", "\"tiket:{ticket_id}\"", "`ticket`"),
        ("remit.toml", "${DESK_URL}", "${UNSET_URL}", "set it"),
        ("remit.toml", "REMIT_APPROVER_KEY", "REMIT_HOST_KEY", "give each its own"),
        ("remit.toml", "[hosts.app]", "server.tls = { cert = 'no.pem', key = 'no.key' }\n[hosts.app]", "PEM"),
    ] {
        site.restore();
        let line = site.edit(file, from, to);
        for command in ["check", "serve --listen 127.0.0.1:0"] {
            let ran = site.remit(command).await;
            ran.fails_with(&format!("{file}:{line}:"));
            assert_has(ran.stderr.split_once("fix:").unwrap_or_default().1, fix);
        }
    }
}

#[tokio::test]
async fn an_error_cannot_drive_the_terminal() {
    let site = Site::new().await;
    let ran = site.remit("stdio --project a\x1b[2J").await;
    ran.fails_with(r"cannot find the project a\u{1b}[2J");
}

#[tokio::test]
async fn output_that_nobody_read_is_no_success() {
    let site = Site::new().await;
    // With no reader from the start. A socket, because a pipe's end could linger in a forked sibling.
    let (writer, _peer) = std::os::unix::net::UnixStream::pair().unwrap();
    writer.shutdown(std::net::Shutdown::Write).unwrap();
    let mut command = site.command("check");
    let child = command.stdout(std::os::fd::OwnedFd::from(writer)).stderr(Stdio::piped()).spawn().unwrap();
    let ended = child.wait_with_output().await.unwrap();
    assert_eq!((ended.status.code(), ended.stderr), (Some(141), Vec::new()));
}

#[tokio::test]
async fn schema_describes_the_configuration_and_what_a_policy_can_use() {
    let site = Site::new().await;
    let schema: Value = serde_json::from_str(&site.remit("schema config").await.success()).unwrap();
    assert_eq!((&schema["title"], &schema["required"]), (&json!("remit.toml"), &json!(["policy"])));

    site.write("policy.cedar", "not yet a policy");
    let cedar = site.remit("schema cedar").await.success();
    for name in ["ticket", "attachment", "projects", "refund_invoice", "cents"] {
        assert_has(&cedar, name);
    }
}
