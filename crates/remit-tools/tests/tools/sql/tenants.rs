//! A connection string for each tenant.

use futures_util::future::join_all;
use serde_json::json;

use super::database::{Cluster, PASSWORD, query};
use crate::harness::Rig;

#[tokio::test]
async fn f14_no_tenant_gets_a_connection_that_anothers_secret_opened() {
    let (cluster, folder) = (Cluster::start().await, tempfile::tempdir().unwrap());
    cluster.execute(&format!("create role app login password '{PASSWORD}'")).await;
    std::fs::create_dir(folder.path().join("urls")).unwrap();
    for tenant in ["acme", "globex"] {
        cluster.execute(&format!("create database {tenant}")).await;
        let url = cluster.url_of(&format!("app:{PASSWORD}"), tenant);
        std::fs::write(folder.path().join("urls").join(tenant), url).unwrap();
    }
    let toml = format!(
        "secrets.url = {{ file = 'urls/{{tenant}}', upstreams = ['db'] }}
         [upstreams.db.database]\npostgres.secret = 'url'\nconnections = 1\n{}",
        query("place", 0, "select current_database()::text as name", "")
    );
    let rig = Rig::start(folder, &toml, &[]).await;
    let place =
        async |tenant: &str| rig.task(json!({ "tenant": tenant })).await.call("place", json!({})).await;
    join_all(["acme", "globex"].repeat(4).into_iter().map(async |tenant| {
        assert!(place(tenant).await.ok().contains(&format!(r#""name":"{tenant}""#)));
    }))
    .await;
    assert_eq!(place("initech").await.code(), "upstream_down");
}
