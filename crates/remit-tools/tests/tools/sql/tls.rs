//! PostgreSQL over TLS, under an authority that the test makes.

use serde_json::json;

use super::database::{Cluster, query, recorded};
use crate::egress::authority::Authority;
use crate::harness::Rig;

#[tokio::test]
async fn p8_a_server_must_have_a_certificate_from_the_named_authority() {
    let (ours, theirs) = (Authority::new(), Authority::new());
    let certificate = ours.issue("IP:127.0.0.1");
    let cluster = Cluster::start_with_tls(&certificate.pem, &certificate.key).await;
    let (ours, theirs) = (ours.path(), theirs.path());
    let ssl = query("ssl", 0, "select ssl from pg_stat_ssl where pid = pg_backend_pid()", "one = true");
    let toml = format!("[upstreams.db.database]\npostgres.env = 'URL'\n{ssl}");
    for (host, parameters, is_right) in [
        ("127.0.0.1", format!("sslmode=verify-full&sslrootcert={ours}"), true),
        ("127.0.0.1", format!("sslmode=require&sslrootcert={ours}"), true),
        ("127.0.0.1", format!("sslrootcert={ours}&connect_timeout=5"), true),
        ("127.0.0.1", "sslmode=verify-full".into(), false),
        ("127.0.0.1", format!("sslmode=verify-full&sslrootcert={theirs}"), false),
        ("127.0.0.1", format!("sslmode=require&sslrootcert={theirs}"), false),
        ("127.0.0.1", format!("sslrootcert={theirs}"), false),
        ("localhost", format!("sslrootcert={ours}"), false),
        ("localhost", format!("sslmode=require&sslrootcert={ours}"), true),
    ] {
        let url = format!("postgres://admin@{host}:{}/postgres?{parameters}", cluster.port);
        let rig = Rig::start(tempfile::tempdir().unwrap(), &toml, &[("URL", &url)]).await;
        let reply = rig.task(json!({})).await.call("ssl", json!({})).await;
        assert_eq!(reply.code(), if is_right { "ok" } else { "upstream_down" }, "{url}");
        if is_right {
            assert_eq!(reply.data(), json!({ "ssl": true }));
        } else {
            let cause = recorded(&rig, &reply).await;
            assert!(cause.contains("certificate is not trusted"), "{url}: {cause}");
        }
    }
}
