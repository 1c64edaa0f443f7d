//! A password that is read for each mail.

use serde_json::json;

use super::mailpit::Mailpit;
use super::{PASSWORD, gateway, granted, to_jo};

#[tokio::test]
async fn f15_mail_waits_for_its_secret_and_then_goes() {
    let options =
        "--smtp-tls-cert cert.pem --smtp-tls-key key.pem --smtp-auth-file logins --smtp-require-starttls";
    let server = Mailpit::start(options).await;
    let login =
        "user = 'app'\npassword.secret = 'smtp'\n[secrets.smtp]\nfile = 'smtp.key'\nupstreams = ['mail']";
    let rig = gateway(&server.address, &(server.trusted() + login)).await;
    let task = granted(&rig, 1).await;
    assert_eq!(task.call("send_email", to_jo(json!({}))).await.code(), "upstream_down");
    std::fs::write(rig.path("smtp.key"), PASSWORD).unwrap();
    // A failed read stands for a second.
    tokio::time::sleep(std::time::Duration::from_millis(1100)).await;
    task.call("send_email", to_jo(json!({}))).await.ok();
    assert_eq!(server.count().await, 1);
}
