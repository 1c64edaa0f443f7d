//! A change that a person approved acts only on the files as they then were.

use std::fs;
use std::path::Path;

use remit_core::{Principal, Tier};
use remit_json::Json;
use remit_tools::{Fault, Invocation, OwnFiles, Setting, WorkspaceConfig};
use serde_json::{Value, json};

/// Vets a call on a folder with `a.txt` and a link, lets `meanwhile` happen, and runs it at `tier`.
/// Says whether it ran, having checked that the folder changed only if it did.
async fn runs(tier: Tier, tool: &str, arguments: &Value, meanwhile: fn(&Path)) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    fs::write(root.join("a.txt"), "one two").unwrap();
    std::os::unix::fs::symlink("a.txt", root.join("link")).unwrap();
    let config: WorkspaceConfig = serde_json::from_value(json!({ "root": root })).unwrap();
    let setting = Setting {
        name: "app",
        base: root,
        secret: &|_| unreachable!(),
        handle: &|_| unreachable!(),
        text: &|_| unreachable!(),
    };
    let (toolbox, arguments) = (config.build(&setting).unwrap(), Json::from_serialize(arguments).unwrap());
    let principal = &Principal::authenticated("ann".into(), "acme".into(), Json::empty_object());
    let own = &OwnFiles::default();
    let version = toolbox.vet(tool, arguments.node(), own).unwrap().version.unwrap();
    meanwhile(root);
    let contents = || ["a.txt", "b.txt", "link"].map(|name| fs::read(root.join(name)).ok());
    let (before, version) = (contents(), Some(version.as_str()));
    let call = Invocation {
        lender: &remit_tools::NoLender,
        tool,
        arguments,
        tier,
        is_look_up: false,
        principal,
        operation: None,
        version,
        own,
    };
    let ran = match toolbox.run(call).await {
        Ok(_) => true,
        Err(Fault::Refused(why)) if why.contains("when the call was approved") => false,
        Err(other) => panic!("{other:?}"),
    };
    assert_eq!(contents() != before, ran);
    ran
}

#[tokio::test]
async fn p6_an_approved_change_is_refused_if_its_file_has_changed() {
    let rewrite: fn(&Path) = |root| fs::write(root.join("a.txt"), "one 222").unwrap();
    let remove: fn(&Path) = |root| fs::remove_file(root.join("a.txt")).unwrap();
    let create: fn(&Path) = |root| fs::write(root.join("b.txt"), "").unwrap();
    let replace_link: fn(&Path) = |root| fs::rename(root.join("a.txt"), root.join("link")).unwrap();
    for (tool, arguments, change) in [
        ("write_file", json!({ "path": "a.txt", "content": "new" }), rewrite),
        ("write_file", json!({ "path": "a.txt", "content": "new" }), remove),
        ("write_file", json!({ "path": "b.txt", "content": "new" }), create),
        ("edit_file", json!({ "path": "a.txt", "old": "one", "new": "1" }), rewrite),
        ("move_file", json!({ "from": "a.txt", "to": "b.txt" }), rewrite),
        ("move_file", json!({ "from": "a.txt", "to": "b.txt" }), create),
        ("delete_file", json!({ "path": "a.txt" }), rewrite),
        ("delete_file", json!({ "path": "link" }), replace_link),
    ] {
        assert!(runs(Tier::Grave, tool, &arguments, |_| ()).await, "{tool} {arguments}");
        assert!(!runs(Tier::Grave, tool, &arguments, change).await, "{tool} {arguments}");
    }
}

#[tokio::test]
async fn an_edit_that_needs_no_approval_follows_another() {
    let edit = json!({ "path": "a.txt", "old": "one", "new": "1" });
    assert!(
        runs(Tier::Local, "edit_file", &edit, |root| fs::write(root.join("a.txt"), "one 2").unwrap()).await
    );
}
