//! HTTPS, under an authority that the test makes.

use serde_json::json;

use super::server::TOKEN;
use crate::egress::authority::Authority;
use crate::egress::site::{Site, response};
use crate::harness::Rig;
use crate::sql::database::recorded;

#[tokio::test]
async fn p8_the_credential_goes_only_to_a_server_with_the_right_certificate() {
    let (ours, theirs) = (Authority::new(), Authority::new());
    let trusting = format!("ca = '{}'", ours.path());
    for (certificate, ca, is_right) in [
        (ours.issue("IP:127.0.0.1"), &*trusting, true),
        (ours.issue("IP:127.0.0.1"), "", false),
        (ours.issue("DNS:other.test"), &*trusting, false),
        (theirs.issue("IP:127.0.0.1"), &*trusting, false),
    ] {
        let site = Site::at("127.0.0.1:0", Some(&certificate), |_| response(200, "", r#"{"id":1}"#)).await;
        let toml = format!(
            "[upstreams.shop]\ntools.get.tier = 0\n[upstreams.shop.api]\nurl = 'https://{}'\n{ca}
             bearer.env = 'TOKEN'\nroutes.get.route = 'GET /order'",
            site.address
        );
        let rig = Rig::start(tempfile::tempdir().unwrap(), &toml, &[("TOKEN", TOKEN)]).await;
        let reply = rig.task(json!({})).await.call("get", json!({})).await;
        if is_right {
            assert_eq!(reply.data(), json!({ "id": 1 }));
            assert!(site.requests()[0].contains(&format!("authorization: Bearer {TOKEN}\r\n")));
        } else {
            assert_eq!((reply.code(), site.requests().len()), ("upstream_down", 0));
            assert!(recorded(&rig, &reply).await.contains("certificate is not trusted"));
        }
    }
}
