//! What a real server receives.

use remit_tools::mail::SmtpConfig;
use serde_json::json;

use super::mailpit::Mailpit;
use super::{gateway, granted, to_jo};
use crate::harness::load;
use crate::seam::{effect, with_setting};

const CERTIFIED: &str = "--smtp-tls-cert cert.pem --smtp-tls-key key.pem --smtp-auth-file logins";
const LOGIN: &str = "user = 'app'\npassword.env = 'PASSWORD'\n";

#[tokio::test]
async fn p7_a_mail_goes_from_the_fixed_sender_to_the_checked_addresses() {
    let server = Mailpit::start("").await;
    let rig = gateway(&server.address, "tls = 'none'").await;
    let task = granted(&rig, 1).await;
    let mail = to_jo(json!({ "to": "Jo@Example.org", "cc": ["kim@bücher.example", "jo@example.org"] }));
    assert_eq!(task.call("send_email", mail).await.data(), json!({ "status": "sent" }));
    let got = server.latest().await;
    assert_eq!(got["From"], json!({ "Name": "Help", "Address": "help@acme.example" }));
    assert_eq!(got["ReturnPath"], "help@acme.example");
    assert_eq!(got["To"], json!([{ "Name": "", "Address": "jo@example.org" }]));
    assert_eq!(got["Cc"], json!([{ "Name": "", "Address": "kim@xn--bcher-kva.example" }]));
    assert_eq!(got["Bcc"], json!([]));

    assert_eq!(task.call("send_email", to_jo(json!({}))).await.code(), "approval_needed");
    assert_eq!(server.count().await, 1);
}

#[tokio::test]
async fn p5_every_recipient_is_a_reader() {
    let server = Mailpit::start("").await;
    let rig = gateway(&server.address, "tls = 'none'").await;
    let task = granted(&rig, 5).await;
    let copied = to_jo(json!({ "cc": ["stranger@elsewhere.example"] }));
    assert_eq!(task.call("send_email", copied.clone()).await.code(), "approval_needed");
    assert_eq!(server.count().await, 0);
    rig.approved(&task, "send_email", copied).await.ok();
    assert_eq!(server.count().await, 1);
}

#[tokio::test]
async fn no_argument_adds_a_header_or_passes_a_limit() {
    let server = Mailpit::start("").await;
    let rig = gateway(&server.address, "tls = 'none'\nmax_recipients = 2\nmax_bytes = 10").await;
    let task = granted(&rig, 1).await;
    for change in [
        json!({ "subject": "Hi\r\nBcc: eve@evil.example" }),
        json!({ "subject": "Hi\nBcc: eve@evil.example" }),
        json!({ "subject": "Hi\u{2028}there" }),
        json!({ "subject": "x".repeat(501) }),
        json!({ "to": "jo@example.org\r\nRCPT TO:<eve@evil.example>" }),
        json!({ "to": "jo@example.org, eve@evil.example" }),
        json!({ "to": "jo@example.org <eve@evil.example>" }),
        json!({ "to": "eve%evil.example@example.org" }),
        json!({ "to": "evil.example!eve@example.org" }),
        json!({ "to": "=?utf-8?q?eve=40evil.example=3e?=@example.org" }),
        json!({ "to": "" }),
        json!({ "cc": [""] }),
        json!({ "cc": ["a@example.org", "b@example.org"] }),
        json!({ "from": "boss@acme.example" }),
        json!({ "body": "é".repeat(6) }),
    ] {
        assert_eq!(
            task.call("send_email", to_jo(change.clone())).await.code(),
            "invalid_arguments",
            "{change}"
        );
    }
    task.call("send_email", to_jo(json!({ "body": "é".repeat(5) }))).await.ok();
    assert_eq!(server.count().await, 1);
}

#[tokio::test]
async fn text_arrives_as_it_was_written() {
    let server = Mailpit::start("").await;
    let rig = gateway(&server.address, "tls = 'none'").await;
    let task = granted(&rig, 9).await;
    let long = "x".repeat(2000);
    for (subject, body) in [
        ("Grüße, 世界", "Bcc: eve@evil.example\n\n.\nMAIL FROM:<boss@acme.example>\n..\n<b>é</b>"),
        ("=?utf-8?q?hidden?=", "a\r.\rb\r\n.\r\nc"),
        ("Re:=?utf-8?b?aGk=?= and =?utf-8?q?two words?=", "=41"),
        (&long[..500], &long),
    ] {
        task.call("send_email", to_jo(json!({ "subject": subject, "body": body }))).await.ok();
        let got = server.latest().await;
        assert_eq!((&got["Subject"], &got["Bcc"], &got["HTML"]), (&json!(subject), &json!([]), &json!("")));
        let lines = |text: &str| text.trim_end().replace("\r\n", "\n").replace('\r', "\n");
        assert_eq!(lines(got["Text"].as_str().unwrap()), lines(body));
    }
    assert_eq!(server.count().await, 4);
}

#[tokio::test]
async fn p8_mail_and_password_go_only_over_tls_that_is_trusted() {
    for (option, tls) in [("--smtp-require-starttls", "starttls"), ("--smtp-require-tls", "implicit")] {
        let server = Mailpit::start(&format!("{CERTIFIED} {option}")).await;
        let send = async |address: &str, more: &str| {
            let rig = gateway(address, &format!("tls = '{tls}'\n{more}")).await;
            granted(&rig, 1).await.call("send_email", to_jo(json!({}))).await.code().to_owned()
        };
        let trusting = server.trusted() + LOGIN;
        assert_eq!(send(&server.address, LOGIN).await, "upstream_down");
        assert_eq!(send(&server.address.replace("127.0.0.1", "localhost"), &trusting).await, "upstream_down");
        assert_eq!(send(&server.address, &trusting.replace("PASSWORD", "WRONG")).await, "upstream_down");
        assert_eq!(send(&server.address, &trusting).await, "ok");
        assert_eq!(server.count().await, 1);
    }
    let plain = Mailpit::start("").await;
    let rig = gateway(&plain.address, "").await;
    assert_eq!(granted(&rig, 1).await.call("send_email", to_jo(json!({}))).await.code(), "upstream_down");
    assert_eq!(plain.count().await, 0);
}

#[tokio::test]
async fn one_refused_recipient_stops_the_whole_mail() {
    let server = Mailpit::start("--smtp-allowed-recipients ^jo@").await;
    let rig = gateway(&server.address, "tls = 'none'").await;
    let task = granted(&rig, 2).await;
    let refused = task.call("send_email", to_jo(json!({ "cc": ["refused@example.org"] }))).await;
    assert_eq!(refused.text(), "The mail server refused it with code 550. Nothing was sent.");
    task.call("send_email", to_jo(json!({}))).await.ok();
    assert_eq!(server.count().await, 1);
}

#[tokio::test]
async fn p4_no_contract_makes_sending_a_read() {
    let server = Mailpit::start("").await;
    let rig = gateway(&server.address, "tls = 'none'\n[upstreams.mail.tools.send_email]\ntier = 0").await;
    assert_eq!(granted(&rig, 1).await.call("send_email", to_jo(json!({}))).await.code(), "out_of_reach");
    assert_eq!(server.count().await, 0);
}

#[test]
fn mistakes_are_load_errors_and_the_manuals_example_is_none() {
    let folder = tempfile::tempdir().unwrap();
    for (smtp, expected) in [
        ("server = 'smtp.example.com:25', tls = 'none', from = 'a@b.example'", "only to a loopback address"),
        (
            "server = '127.0.0.1.example.com:25', tls = 'none', from = 'a@b.example'",
            "only to a loopback address",
        ),
        ("server = 'smtp.example.com', from = 'a@b.example'", "not a host and a port"),
        ("server = '[::1]:25', from = 'a@b.example, c@d.example'", "not one mail address"),
        ("server = '[::1]:25', from = 'a@b.example', user = 'app'", "go together"),
        ("server = '[::1]:25', from = 'a@b.example', ca = 'policy.cedar'", "holds no certificate"),
    ] {
        let error =
            load(folder.path(), &format!("upstreams.mail.smtp = {{ {smtp} }}"), &[]).err().expect(smtp);
        assert!(error.contains(expected), "{error}");
    }
    let example = include_str!("../../../../../docs/mail.md").split("```").nth(1).unwrap();
    load(folder.path(), example.strip_prefix("toml").unwrap(), &[("SMTP_PASSWORD", "pw")]).unwrap();
}

#[tokio::test]
async fn p6_a_repeat_of_an_operation_has_the_same_message_id() {
    let server = Mailpit::start("").await;
    let toml = format!("server = '{}'\ntls = 'none'\nfrom = 'help@acme.example'", server.address);
    let config: SmtpConfig = toml::from_str(&toml).unwrap();
    let mail = with_setting(std::path::Path::new(""), "", |setting| config.build(setting)).unwrap();
    let mut ids = Vec::new();
    for operation in ["first", "first", "second"] {
        effect(&*mail, ("send_email", to_jo(json!({}))), operation, None).await.unwrap();
        ids.push(server.latest().await["MessageID"].as_str().unwrap().to_owned());
    }
    assert!(ids[0] == ids[1] && ids[1] != ids[2], "{ids:?}");
    assert!(ids[0].ends_with("@acme.example") && !ids[0].contains("first"), "{ids:?}");
}
