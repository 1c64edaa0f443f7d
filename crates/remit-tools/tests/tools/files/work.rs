//! The tools' everyday jobs.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{link, on_disk, workspace};

#[tokio::test]
async fn text_is_written_and_read_back_byte_for_byte() {
    let (rig, task) = workspace("", &[]).await;
    for (path, text) in
        [("a b/é.txt", "\u{feff}Zoë\r\n"), ("empty", ""), ("%2e%2e/x\\y", "no end"), ("~/x", "home")]
    {
        task.call("write_file", json!({ "path": path, "content": text })).await.ok();
        assert_eq!(on_disk(&rig, path).unwrap(), text);
        assert_eq!(task.call("read_file", json!({ "path": path })).await.ok(), text);
    }
    let absolute = rig.path("app").canonicalize().unwrap().join("./~//x");
    assert_eq!(task.call("read_file", json!({ "path": absolute })).await.ok(), "home");
}

#[tokio::test]
async fn a_long_file_comes_in_whole_lines() {
    let (_rig, task) =
        workspace("quotas.read_bytes = 10", &[("log", "one\ntwo\nthree\nfour\nthis one is too long\n")])
            .await;
    let read = async |more: serde_json::Value| task.call("read_file", more).await.text();
    assert_eq!(read(json!({ "path": "log" })).await, "one\ntwo\nThe file goes on at line 3.");
    assert_eq!(
        read(json!({ "path": "log", "line": 3, "lines": 1 })).await,
        "three\nThe file goes on at line 4."
    );
    assert!(read(json!({ "path": "log", "line": 5 })).await.contains("longer than the limit of 10 bytes"));
    assert_eq!(read(json!({ "path": "log", "line": 9 })).await, "`log` ends after line 5.");
}

#[tokio::test]
async fn what_cannot_be_read_says_why() {
    let (rig, task) = workspace("", &[("src/a", "")]).await;
    fs::write(rig.path("app/wide.txt"), b"\xff\xfeh\0i\0").unwrap();
    assert!(std::process::Command::new("mkfifo").arg(rig.path("app/pipe")).status().unwrap().success());
    for (path, cause) in [
        ("gone", "does not exist"),
        ("src", "is a folder"),
        ("wide.txt", "not UTF-8"),
        ("pipe", "no regular file"),
    ] {
        let reply = task.call("read_file", json!({ "path": path })).await;
        assert!(reply.code() == "failed" && reply.text().contains(cause), "{reply:?}");
    }
    assert_eq!(task.call("write_file", json!({ "path": "wide.txt", "content": "x" })).await.code(), "failed");
    assert_eq!(fs::read(rig.path("app/wide.txt")).unwrap().len(), 6);
}

#[tokio::test]
async fn an_edit_needs_one_match_and_keeps_line_ends_and_mode() {
    let (rig, task) = workspace("", &[("run.sh", "a\r\nb\r\nb\r\n")]).await;
    fs::set_permissions(rig.path("app/run.sh"), fs::Permissions::from_mode(0o750)).unwrap();
    let edit = async |old, new, all| {
        task.call("edit_file", json!({ "path": "run.sh", "old": old, "new": new, "all": all })).await
    };
    assert!(edit("b", "c", false).await.text().contains("2 times"));
    assert!(edit("", "c", true).await.text().contains("does not hold"));
    edit("a\nb", "x\ny", false).await.ok();
    edit("b", "p\nq", true).await.ok();
    assert_eq!(on_disk(&rig, "run.sh").unwrap(), "x\r\ny\r\np\r\nq\r\n");
    assert_eq!(fs::metadata(rig.path("app/run.sh")).unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(fs::read_dir(rig.path("app")).unwrap().count(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn parallel_edits_of_one_file_all_land() {
    let (rig, task) =
        workspace("", &[("list", &String::from_iter((0..32).map(|n| format!("<{n}>\n"))))]).await;
    let edits = (0..32)
        .map(|n| task.call("edit_file", json!({ "path": "list", "old": format!("<{n}>"), "new": "done" })));
    futures_util::future::join_all(edits).await.iter().for_each(|reply| _ = reply.ok());
    assert_eq!(on_disk(&rig, "list").unwrap(), "done\n".repeat(32));
}

#[tokio::test]
async fn a_listing_and_a_search_leave_out_secrets_links_and_bulk() {
    let files = [
        ("src/a.rs", "\u{feff}fn key()\r\n"),
        ("b.md", "no\nkey\n"),
        (".env", "key=1"),
        ("node_modules/m/i.js", "key"),
        ("c.bin", "key\0"),
    ];
    let (rig, task) = workspace("", &files).await;
    link(&rig, "out", "../app-old");
    let listed = task.call("list_files", json!({ "depth": 3 })).await.data();
    let paths = Vec::from_iter(
        listed["entries"].as_array().unwrap().iter().map(|entry| entry["path"].as_str().unwrap()),
    );
    assert_eq!(paths, ["b.md", "c.bin", "node_modules", "out", "src", "src/a.rs"]);
    assert_eq!(listed["entries"][3], json!({ "path": "out", "type": "link", "to": "../app-old" }));

    let matches = json!([{ "path": "b.md", "line": 2, "text": "key" }, { "path": "src/a.rs", "line": 1, "text": "fn key()" }]);
    let found = task.call("search_files", json!({ "pattern": "key|outside" })).await.data();
    assert_eq!(found, json!({ "matches": matches, "files_skipped": 1, "complete": true }));
    for narrowed in
        [json!({ "pattern": "^fn.*\\)$", "glob": "*.rs" }), json!({ "pattern": "key", "path": "src/a.rs" })]
    {
        assert_eq!(task.call("search_files", narrowed).await.data()["matches"], json!([matches[1]]));
    }
    let asked_for =
        task.call("search_files", json!({ "pattern": "key", "path": "node_modules" })).await.data();
    assert_eq!(asked_for["matches"][0]["path"], "node_modules/m/i.js");
    assert!(
        task.call("search_files", json!({ "pattern": "(" })).await.text().contains("pattern is unusable")
    );
}

#[tokio::test]
async fn a_search_that_is_cut_short_says_so() {
    let (_rig, task) = workspace("", &[("many", &"x\n".repeat(501))]).await;
    let found = task.call("search_files", json!({ "pattern": "x" })).await.data();
    assert_eq!((found["matches"].as_array().unwrap().len(), &found["complete"]), (500, &json!(false)));
}

#[tokio::test]
async fn a_move_replaces_nothing_and_a_deletion_asks() {
    let (rig, task) = workspace("", &[("a", "A"), ("b", "B"), ("dir/c", "C")]).await;
    let shift = async |from, to| task.call("move_file", json!({ "from": from, "to": to })).await;
    assert!(shift("a", "b").await.text().contains("exists already"));
    assert!(shift("dir", "other").await.text().contains("is a folder"));
    shift("a", "new/a").await.ok();
    assert_eq!(
        ["a", "b", "new/a"].map(|path| on_disk(&rig, path)),
        [None, Some("B".into()), Some("A".into())]
    );

    assert_eq!(task.call("delete_file", json!({ "path": "b" })).await.code(), "approval_needed");
    assert!(on_disk(&rig, "b").is_some());
    rig.approved(&task, "delete_file", json!({ "path": "b" })).await.ok();
    assert_eq!(rig.approved(&task, "delete_file", json!({ "path": "dir" })).await.code(), "failed");
    assert_eq!(["b", "dir/c"].map(|path| on_disk(&rig, path)), [None, Some("C".into())]);
}

#[tokio::test]
async fn remit_names_each_download_and_overwrites_nothing() {
    let (rig, task) = workspace("", &[]).await;
    let mut paths = Vec::new();
    for name in
        ["report.pdf", "report.pdf", "../../.git/hooks/pre-commit", "x.cedar", "id.pem", "CLAUDE.md", ""]
    {
        let path = task
            .call("save_download", json!({ "name": name, "content": "AAH/\n", "encoding": "base64" }))
            .await
            .ok();
        assert_eq!(fs::read(rig.path("app").join(&path)).unwrap(), [0, 1, 255]);
        assert!(
            path.starts_with("downloads/") && path.matches('/').count() == 1 && !paths.contains(&path),
            "{path}"
        );
        paths.push(path);
    }
    assert!(
        paths[0].ends_with("-report.pdf")
            && paths[3].ends_with(".download")
            && paths[4].ends_with(".download")
    );
}

#[tokio::test]
async fn quotas_stop_a_write_and_leave_the_file_whole() {
    let (rig, task) = workspace("quotas = { file_bytes = 8, changes_per_hour = 2 }", &[("a", "old")]).await;
    let write = async |content| task.call("write_file", json!({ "path": "a", "content": content })).await;
    assert!(write("123456789").await.text().contains("limit of 8 bytes"));
    assert_eq!(on_disk(&rig, "a").unwrap(), "old");
    write("one").await.ok();
    write("two").await.ok();
    assert!(write("three").await.text().contains("2 changes"));
    assert_eq!(on_disk(&rig, "a").unwrap(), "two");
}

#[tokio::test]
async fn a_read_only_workspace_has_no_tool_that_changes_it() {
    let (rig, task) = workspace("read_only = true\nprefix = 'docs_'", &[("a", "A")]).await;
    assert_eq!(task.call("docs_read_file", json!({ "path": "a" })).await.ok(), "A");
    assert_eq!(
        task.call("docs_write_file", json!({ "path": "a", "content": "B" })).await.code(),
        "unknown_name"
    );
    assert_eq!(on_disk(&rig, "a").unwrap(), "A");
}

#[test]
fn a_mistake_in_a_workspace_gives_its_line() {
    let folder = tempfile::tempdir().unwrap();
    for (keys, cause) in [
        ("root = 'gone'", ":4: cannot use"),
        ("root = '.'\nsecret = ['[']", ":5: error parsing glob"),
        ("root = '.'\naudience = ['/x']", ":5: there is no record"),
    ] {
        let error =
            crate::harness::load(folder.path(), &format!("[workspaces.w]\n{keys}"), &[]).err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
}
