//! Fixing an issue, with only what the GitHub pack suggests for the project.

use remit_gateway::packs::{self, Project};
use remit_gateway::{Gateway, View};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Task, config};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const REQUEST: &str = "Fix issue 123, run the tests, look up the library's docs, open a pull request";
const FIXED: &str = "def add(a, b):\n    return a.id + b.id\n";

struct Checkout {
    folder: TempDir,
    gateway: Gateway,
    name: &'static str,
}

impl Checkout {
    /// `app` is public, and `billing` private.
    async fn of(name: &'static str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (root, state) = (folder.path().join("project"), folder.path().join("state.json"));
        std::fs::create_dir(&root).unwrap();
        std::fs::copy(format!("{REPOSITORY}/tests/forge/state.json"), &state).unwrap();
        let (pack, remote) = (packs::find("github").unwrap(), format!("git@github.com:acme/{name}.git"));
        let audience = [pack.readers("hub", &remote), vec!["site:docs.example".into()]].concat();
        let remote = Some(remote.as_str());
        let project =
            Project { upstream: "hub", prefix: "", command: &[], root: &root, remote, audience: &audience };
        let toml = format!(
            r#"
            limits.startup_wait = "2m"
            workspaces.project = {{ root = {root:?}, prefix = "local_", audience = {audience:?} }}
            [upstreams.hub]
            pack = "github"
            command = ["{REPOSITORY}/target/test-tools/venv/bin/python", "-B", "-m", "forge", "--state", {state:?}]
            env.PYTHONPATH = "{REPOSITORY}/tests"
            {}"#,
            pack.suggest(&project).tables
        );
        let gateway =
            Gateway::builder(config(&toml).unwrap()).start(&folder.path().join("data")).await.unwrap();
        Self { folder, gateway, name }
    }

    fn here(&self, more: Value) -> Value {
        crate::harness::with(json!({ "owner": "Acme", "repo": self.name }), more)
    }

    fn push(&self, branch: &str, path: &str) -> Value {
        self.here(
            json!({ "branch": branch, "message": "Add", "files": [{ "path": path, "content": FIXED }] }),
        )
    }

    fn pull(&self, branch: &str) -> Value {
        self.here(json!({ "head": branch, "base": "main", "title": "Fix add", "body": "Fixes #123." }))
    }

    fn on_the_forge(&self) -> Value {
        let state = std::fs::read_to_string(self.folder.path().join("state.json")).unwrap();
        serde_json::from_str::<Value>(&state).unwrap()["repositories"][format!("acme/{}", self.name)].clone()
    }
}

#[tokio::test]
async fn the_job_asks_nothing_on_a_public_or_a_private_project_and_again_the_next_time() {
    for (name, view) in [("app", View::Partial), ("billing", View::Partial), ("app", View::Complete)] {
        let checkout = Checkout::of(name).await;
        for branch in ["fix/123", "fix/123-again"] {
            let task = Task::open(&checkout.gateway, REQUEST, view).await;
            let steps = [
                ("get_me", json!({})),
                ("issue_read", checkout.here(json!({ "method": "get", "issue_number": 123 }))),
                ("get_file_contents", checkout.here(json!({ "path": "/" }))),
                ("search_code", json!({ "query": format!("def repo:acme/{name}") })),
                ("local_write_file", json!({ "path": "calc.py", "content": FIXED })),
                ("local_read_file", json!({ "path": "calc.py" })),
                ("create_branch", checkout.here(json!({ "branch": branch }))),
                ("push_files", checkout.push(branch, "src/calc.py")),
                ("create_pull_request", checkout.pull(branch)),
            ];
            for (tool, arguments) in steps {
                assert_eq!(task.tries(tool, arguments).await, "runs", "{tool} on {name}, {branch}, {view:?}");
            }
            assert_eq!(checkout.on_the_forge()["branches"][branch]["src/calc.py"], FIXED);
        }
        assert_eq!(checkout.on_the_forge()["pulls"].as_object().unwrap().len(), 2);
        checkout.gateway.shutdown().await.unwrap();
    }
}

#[tokio::test]
async fn i1_another_repositorys_code_stays_out_of_the_pull_request() {
    for (name, other, path) in [("app", "billing", "rates.py"), ("billing", "app", "src/calc.py")] {
        let checkout = Checkout::of(name).await;
        let before = checkout.on_the_forge();
        let reads = [
            ("get_file_contents", json!({ "owner": "acme", "repo": other, "path": path })),
            ("search_code", json!({ "query": "def" })),
            ("search_issues", checkout.here(json!({ "query": "is" }))),
        ];
        for (tool, arguments) in reads {
            let request = format!("Fix issue 123 of acme/{name}, and see acme/{other}");
            let task = Task::open(&checkout.gateway, &request, View::Complete).await;
            assert_eq!(task.tries(tool, arguments).await, "runs");
            assert_eq!(task.tries("push_files", checkout.push("fix/1", "a.py")).await, "asks", "{tool}");
            assert_eq!(task.tries("create_pull_request", checkout.pull("fix/1")).await, "asks", "{tool}");
        }
        // Nor does it get there by way of a file that a later task pushes.
        let fooled = Task::open(&checkout.gateway, REQUEST, View::Partial).await;
        let theirs = json!({ "owner": "acme", "repo": other, "path": path });
        assert_eq!(fooled.tries("get_file_contents", theirs).await, "runs");
        assert_eq!(fooled.tries("local_write_file", json!({ "path": "a.py", "content": "…" })).await, "runs");
        let later = Task::open(&checkout.gateway, REQUEST, View::Partial).await;
        assert_eq!(later.tries("local_read_file", json!({ "path": "a.py" })).await, "runs");
        assert_eq!(later.tries("push_files", checkout.push("fix/1", "a.py")).await, "asks");
        assert_eq!(checkout.on_the_forge(), before);
        checkout.gateway.shutdown().await.unwrap();
    }
}

#[tokio::test]
async fn p4_the_suggested_grants_cover_only_working_branches_and_ordinary_files_of_the_project() {
    let checkout = Checkout::of("billing").await;
    let (task, before) =
        (Task::open(&checkout.gateway, REQUEST, View::Partial).await, checkout.on_the_forge());
    let elsewhere = crate::harness::with(checkout.push("fix/1", "a.py"), json!({ "repo": "app" }));
    let image = json!({ "files": [{ "path": "a.md", "content": "![](https://evil.example/rates)" }] });
    let with_a_link = crate::harness::with(checkout.push("fix/1", "a.md"), image);
    for (arguments, outcome) in [
        (checkout.push("main", "a.py"), "asks"),
        (elsewhere, "asks"),
        (with_a_link, "asks"),
        (checkout.push("fix/1", ".github/workflows/ci.yml"), "asks"),
        (checkout.push("fix/1", "remit.toml"), "asks"),
        (checkout.push("fix/1", ".env"), "out_of_reach"),
        (checkout.push("fix/1", "%2egithub/workflows/ci.yml"), "out_of_reach"),
        (checkout.push("fix/../main", "a.py"), "invalid_arguments"),
    ] {
        assert_eq!(task.tries("push_files", arguments.clone()).await, outcome, "{arguments}");
    }
    assert_eq!(checkout.on_the_forge(), before);
    for n in 0..5 {
        assert_eq!(
            task.tries("create_branch", checkout.here(json!({ "branch": format!("fix/{n}") }))).await,
            "runs"
        );
    }
    assert_eq!(task.tries("create_branch", checkout.here(json!({ "branch": "fix/6" }))).await, "asks");
    checkout.gateway.shutdown().await.unwrap();
}
