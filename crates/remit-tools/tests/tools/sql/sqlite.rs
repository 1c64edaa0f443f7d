//! Which files may be opened, and SQLite's own types.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::database::Engine::Sqlite;
use super::database::{Database, query};
use crate::harness::{Rig, load};

#[tokio::test]
async fn f5_each_storage_class_comes_as_json() {
    let schema = r#"create table t (i integer, r real, b blob, flag boolean, n boolean, j text, s text);
        insert into t values (9007199254740993, 0.1, x'00ff', 1, null, '{"k":1.10}', '[1]')"#;
    let toml = [
        query("row", 0, "select *, 9e999 as inf, '' as empty from t", "one = true\njson = ['j']"),
        query("misnamed", 0, "select j from t", "json = ['k']"),
        query("garbled", 0, "select cast(x'ff' as text) as s", ""),
    ];
    let db = Database::start(Sqlite, schema, &toml.concat()).await;
    assert_eq!(
        db.call("row", json!({})).await.ok(),
        r#"{"i":9007199254740993,"r":0.1,"b":"\\x00ff","flag":true,"n":null,"j":{"k":1.10},"s":"[1]","inf":"Infinity","empty":""}"#
    );
    for tool in ["misnamed", "garbled"] {
        assert_eq!(db.call(tool, json!({})).await.code(), "tool_misconfigured");
    }
}

#[tokio::test]
async fn p8_remits_own_database_is_out_of_reach_by_any_name() {
    let tables = query("tables", 0, "select name from sqlite_schema", "");
    let db = Database::start(Sqlite, "create table t (i)", &tables).await;
    assert_eq!(db.call("tables", json!({})).await.data()["rows"], json!([{ "name": "t" }]));
    let (file, own) = (db.rig.path("app.db"), db.rig.path("data/remit.db"));
    for link in [|own, file| symlink(own, file), |own, file| fs::hard_link(own, file)] {
        fs::remove_file(&file).unwrap();
        link(&own, &file).unwrap();
        assert_eq!(db.call("tables", json!({})).await.code(), "out_of_reach");
    }

    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("data")).unwrap();
    fs::write(folder.path().join("data/remit.db"), "").unwrap();
    let rig =
        Rig::start(folder, &format!("[upstreams.db.database]\nsqlite = 'data/remit.db'\n{tables}"), &[])
            .await;
    assert_eq!(rig.task(json!({})).await.call("tables", json!({})).await.code(), "out_of_reach");
}

#[tokio::test]
async fn no_file_is_ever_created() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["typo.db", ":memory:", "file:typo.db?mode=rwc"] {
        let toml = format!("[upstreams.db.database]\nsqlite = '{name}'\nqueries = {{}}");
        assert!(load(folder.path(), &toml, &[]).err().unwrap().contains("Remit creates none"));
    }
    assert!(!folder.path().join("typo.db").exists());

    let db =
        Database::start(Sqlite, "create table t (i)", &query("add", 1, "insert into t values (1)", "")).await;
    db.call("add", json!({})).await.ok();
    fs::remove_file(db.rig.path("app.db")).unwrap();
    assert_eq!(db.call("add", json!({})).await.code(), "upstream_down");
    assert!(!db.rig.path("app.db").exists());
}
