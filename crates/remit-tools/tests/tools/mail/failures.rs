//! Servers that fail at a chosen moment.

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::{PASSWORD, gateway, granted, to_jo};

/// On its n-th connection it answers the n-th of these commands with the text beside it, or hangs up
/// if that is empty. It accepts everything else.
async fn server(mishaps: Vec<(&'static str, String)>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        for (command, mishap) in mishaps {
            let (input, mut output) = listener.accept().await.unwrap().0.into_split();
            let (mut lines, mut in_data) = (BufReader::new(input).lines(), false);
            output.write_all(b"220 hello\r\n").await.unwrap();
            while let Ok(Some(line)) = lines.next_line().await {
                let answer = match line.split(' ').next().unwrap() {
                    word if word == command && mishap.is_empty() => break,
                    word if word == command => &mishap,
                    "." => "250 taken",
                    "QUIT" => "221 bye",
                    _ if in_data => continue,
                    "EHLO" => "250-hello\r\n250 AUTH PLAIN",
                    "AUTH" => "235 welcome",
                    "DATA" => "354 go on",
                    _ => "250 ok",
                };
                in_data |= line == "DATA";
                output.write_all(format!("{answer}\r\n").as_bytes()).await.unwrap();
            }
        }
    });
    address
}

#[tokio::test]
async fn p8_a_mail_that_was_not_taken_keeps_its_grant_and_no_reply_is_quoted() {
    let mishaps = vec![
        ("EHLO", String::new()),
        ("AUTH", format!("535 {PASSWORD} is wrong")),
        (".", format!("451 later, {PASSWORD}")),
        ("QUIT", String::new()),
    ];
    let rig = gateway(&server(mishaps).await, "tls = 'none'\nuser = 'app'\npassword.env = 'PASSWORD'").await;
    let task = granted(&rig, 1).await;
    for _ in 0..3 {
        let reply = task.call("send_email", to_jo(json!({}))).await;
        assert_eq!(reply.code(), "upstream_down");
        assert!(!format!("{reply:?}").contains(PASSWORD));
    }
    task.call("send_email", to_jo(json!({}))).await.ok();
    let records = format!("{:?}", rig.gateway.store().latest_records(50).await.unwrap());
    assert!(
        records.contains("code 535") && records.contains("code 451") && !records.contains(PASSWORD),
        "{records}"
    );
}

#[tokio::test]
async fn p6_a_mail_that_may_have_gone_is_not_sent_again_unasked() {
    let rig =
        gateway(&server(vec![(".", String::new()), ("QUIT", String::new())]).await, "tls = 'none'").await;
    let task = granted(&rig, 5).await;
    assert_eq!(task.call("send_email", to_jo(json!({}))).await.code(), "outcome_unknown");
    assert_eq!(task.call("send_email", to_jo(json!({}))).await.code(), "approval_needed");
}
