//! A pack beside the user's own entries, and in front of another version of its server.

use std::sync::{Arc, Mutex};

use remit_gateway::{Functions, Gateway, Invocation, View, packs};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use super::{Task, config};
use crate::harness::{Site, assert_has};

struct Served {
    _data: TempDir,
    _gateway: Gateway,
    task: Task,
    received: Arc<Mutex<Vec<String>>>,
}

/// Each tool is its name and its arguments, of which those with a `*` are required.
async fn serve(toml: &str, upstreams: &[(&str, &[&str])]) -> Result<Served, String> {
    let (data, received) = (tempfile::tempdir().unwrap(), Arc::<Mutex<Vec<String>>>::default());
    let mut builder = Gateway::builder(config(toml)?);
    for (upstream, tools) in upstreams {
        let mut functions = Functions::new();
        for tool in *tools {
            let mut words = tool.split(' ');
            let (name, received) = (words.next().unwrap().to_owned(), Arc::clone(&received));
            let required: Vec<_> = words.clone().filter_map(|word| word.strip_suffix('*')).collect();
            let properties = Map::from_iter(words.map(|word| (word.replace('*', ""), json!({}))));
            let schema = json!({ "type": "object", "properties": properties, "required": required });
            functions = functions.with(&name.clone(), "A tool.", schema, move |_: Invocation| {
                received.lock().unwrap().push(name.clone());
                async { Ok::<Value, String>(json!({})) }
            });
        }
        builder = builder.functions(upstream, functions);
    }
    let gateway = builder.start(data.path()).await.map_err(|error| error.to_string())?;
    let task = Task::open(&gateway, "Tidy up.", View::Complete).await;
    Ok(Served { _data: data, _gateway: gateway, task, received })
}

fn on(upstream: &str, pack: &str) -> String {
    format!("[upstreams.{upstream}]\nlibrary = true\npack = \"{pack}\"\n")
}

#[test]
fn every_pack_loads_twice_under_any_name() {
    let folders = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../packs")).unwrap();
    assert_eq!(folders.filter(|entry| entry.as_ref().unwrap().path().is_dir()).count(), packs::all().count());
    for pack in packs::all() {
        let toml =
            [on(pack.name(), pack.name()), on("2nd-one", pack.name()), "prefix = \"b_\"".into()].concat();
        let config = config(&toml).unwrap();
        for terms in config.rules().declared().upstreams.values() {
            let tools =
                terms.contracts.keys().filter(|(surface, _)| *surface == remit_gateway::Surface::Tool);
            assert_eq!(Vec::from_iter(tools.map(|(_, name)| name.clone())), pack.tools());
        }
        assert!(!pack.tools().is_empty() && pack.summary().ends_with('.'), "{}", pack.name());
    }
}

#[test]
fn f1_a_misspelt_pack_is_a_load_error_with_the_nearest_name() {
    let error = config(&on("hub", "githbu")).err().unwrap();
    assert_has(&error, "remit.toml:4: there is no pack `githbu`");
    assert_has(&error, "did you mean `github`?");
}

#[test]
fn a_server_of_files_among_several_workspaces_must_say_whose() {
    let (one, two) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (one, two) = (one.path(), two.path());
    let toml = format!("workspaces.a.root = {one:?}\nworkspaces.b = {{ root = {two:?}, prefix = \"b_\" }}\n");
    assert_has(&config(&(toml.clone() + &on("git", "git"))).err().unwrap(), "set `store`");
    config(&(toml + &on("git", "git") + "store = \"b\"")).unwrap();
}

#[tokio::test]
async fn the_users_own_contract_wins_and_is_held_to_the_server() {
    let toml = on("notes", "memory") + "tools.read_graph.tier = 3\ntools.open_nodes.hidden = true\n";
    let served =
        serve(&toml, &[("notes", &["read_graph", "open_nodes names", "search_nodes query"])]).await.unwrap();
    assert_eq!(served.task.tries("search_nodes", json!({ "query": "tea" })).await, "runs");
    assert_eq!(served.task.tries("read_graph", json!({})).await, "asks");
    assert_eq!(served.task.tries("open_nodes", json!({})).await, "unknown_name");
    assert_eq!(*served.received.lock().unwrap(), ["search_nodes"]);
    let error = serve(&toml, &[("notes", &["open_nodes names"])]).await.err().unwrap();
    assert_has(&error, "has no tool `read_graph`");
}

#[tokio::test]
async fn p2_another_version_of_a_server_starts_and_gains_nothing() {
    let tools = ["read_text_file file*", "read_file path* save_to", "get_file_info file", "wipe"];
    let Served { task, received, .. } =
        &serve(&on("files", "filesystem"), &[("files", &tools)]).await.unwrap();
    for (tool, arguments, outcome) in [
        ("read_text_file", json!({ "file": "/srv/.env" }), "definition_withheld"),
        ("get_file_info", json!({ "file": "/srv/.env" }), "invalid_arguments"),
        ("read_file", json!({ "path": "/srv/a", "save_to": "/srv/.bashrc" }), "invalid_arguments"),
        ("read_file", json!({ "path": "/srv/.env" }), "out_of_reach"),
        ("wipe", json!({}), "asks"),
        ("read_file", json!({ "path": "/srv/a" }), "runs"),
    ] {
        assert_eq!(task.tries(tool, arguments).await, outcome, "{tool}");
    }
    assert_eq!(*received.lock().unwrap(), ["read_file"]);
    let listed = String::from_iter(task.0.tools().iter().map(|tool| tool.raw().to_owned()));
    assert!(listed.contains("\"path\"") && !listed.contains("save_to") && !listed.contains("read_text_file"));
}

#[tokio::test]
async fn p2_a_tool_that_has_lost_a_fixed_argument_or_its_resource_is_withheld() {
    let tools = ["get_job_logs owner* repo* job_id", "list_tags repository", "list_branches owner* repo*"];
    let Served { task, received, .. } = &serve(&on("hub", "github"), &[("hub", &tools)]).await.unwrap();
    let here = json!({ "owner": "acme", "repo": "app" });
    assert_eq!(task.tries("get_job_logs", here.clone()).await, "definition_withheld");
    assert_eq!(task.tries("list_tags", json!({})).await, "definition_withheld");
    assert_eq!(task.tries("list_branches", here).await, "runs");
    assert_eq!(*received.lock().unwrap(), ["list_branches"]);
}

#[tokio::test]
async fn f8_a_packs_name_clashes_only_if_its_server_has_the_tool() {
    for (first, second) in [("a", "b"), ("b", "a")] {
        let toml =
            on(first, "memory") + &format!("[upstreams.{second}]\nlibrary = true\ntools.read_graph.tier = 0");
        let served = serve(&toml, &[(first, &["open_nodes"]), (second, &["read_graph"])]).await.unwrap();
        assert_eq!(served.task.tries("read_graph", json!({})).await, "runs");
        let error = serve(&toml, &[(first, &["read_graph"]), (second, &["read_graph"])]).await.err().unwrap();
        assert_has(&error, "both have a tool `read_graph`");
    }
}

#[tokio::test]
async fn the_command_lists_and_shows_packs() {
    let site = Site::new().await;
    assert_eq!(site.remit("packs list").await.success().lines().count(), packs::all().count());
    assert_has(&site.remit("packs show git").await.success(), "[tools.git_show]");
    site.remit("packs show slak").await.fails_with("did you mean `slack`?");
}

#[test]
fn the_manuals_examples_load_with_a_byte_order_mark_and_crlf() {
    let blocks = include_str!("../../../../../docs/packs.md").split("```").skip(1).step_by(2);
    let toml = String::from_iter(blocks.filter_map(|block| block.strip_prefix("toml")));
    let version = |toml: &str| {
        let config = remit_gateway::Config::from_text(toml, super::PERMIT_ALL, &|name| Some(name.to_owned()));
        config.unwrap().rules().version().to_owned()
    };
    assert_eq!(version(&toml), version(&format!("\u{feff}{}", toml.replace('\n', "\r\n"))));
}
