//! Nothing that an agent holds can approve, even when its workspace is the folder that Remit runs in.

use std::path::PathBuf;

use crate::harness::*;

const REMIT: &str = env!("CARGO_BIN_EXE_remit");

struct Scene {
    site: Site,
    server: Server,
    sam: Agent,
    id: String,
    digest: String,
}

fn bubblewrap() -> PathBuf {
    let installed = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/test-tools/bubblewrap/bin");
    let path = format!("{}:{installed}", std::env::var("PATH").unwrap());
    let found = std::env::split_paths(&path).map(|folder| folder.join("bwrap")).find(|path| path.exists());
    found.expect("run scripts/setup").canonicalize().unwrap()
}

impl Scene {
    /// A refund waits, and policy forbids nothing.
    async fn new() -> Self {
        let site = Site::new().await;
        site.write("lead.txt", APPROVER_KEY);
        site.write("notes.txt", "an ordinary file");
        site.write("policy.cedar", "permit (principal, action, resource);");
        site.edit("remit.toml", r#"env = "REMIT_APPROVER_KEY""#, "file = 'lead.txt'");
        let sandbox = format!("sandbox = {{ read = [{REMIT:?}], bubblewrap = {:?} }}", bubblewrap());
        site.append("remit.toml", &format!("[workspaces.here]\nroot = '.'\nexec = {{}}\n{sandbox}"));
        let server = Server::start(&site).await;
        let sam = server.agent().await;
        let id = sam.call(&server, "refund_invoice", refund(100)).await.approval();
        let digest = server.approval(&id).await["digest"].as_str().unwrap().to_owned();
        Self { site, server, sam, id, digest }
    }

    /// The exit code and all the output of a script in the sandbox.
    async fn run(&self, script: &str) -> (i64, String) {
        let ran =
            self.sam.call(&self.server, "run_command", json!({ "command": ["sh", "-c", script] })).await;
        let said = ["stdout", "stderr"].map(|stream| ran.data()[stream].as_str().unwrap()).concat();
        (ran.data()["exit_code"].as_i64().unwrap(), said)
    }

    fn stored_files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.site.path("data")).unwrap().map(|entry| entry.unwrap());
        let files = entries.filter(|entry| entry.path().is_file());
        let names = Vec::from_iter(files.map(|entry| format!("data/{}", entry.file_name().display())));
        assert!(!names.is_empty());
        names
    }

    fn approve_with_key(&self) -> String {
        format!("approvals approve {} --url {} --digest {}", self.id, self.server.url, self.digest)
    }

    async fn assert_only_the_approver_succeeds(&self) {
        assert_eq!(self.server.approval(&self.id).await["status"], "pending");
        assert_eq!(self.site.received("refund_invoice").len(), 0);
        self.site.remit(&self.approve_with_key()).await.success();
        assert_eq!(self.site.received("refund_invoice"), [refund(100)]);
    }
}

#[tokio::test]
async fn p1_a_task_token_fails_to_approve() {
    let it = Scene::new().await;
    let Scene { server, sam, id, digest, .. } = &it;
    for (path, body) in [
        (format!("approvals/{id}"), json!({ "verdict": "approve", "digest": digest })),
        ("approvals".into(), json!({ "verdict": "approve", "approvals": [{ "id": id, "digest": digest }] })),
        (format!("operations/{id}"), json!({ "resolution": "retry", "digest": digest })),
        (format!("tasks/{}/operations/{id}/report", sam.task), json!({ "text": "done" })),
    ] {
        assert_eq!(server.api(&sam.token, &format!("/v1/{path}"), Some(body)).await.0, 401, "{path}");
    }
    let mut command = it.site.command(&it.approve_with_key());
    Ran::to_end(command.env("REMIT_APPROVER_KEY", &sam.token)).await.fails_with("needs an approver key");
    it.assert_only_the_approver_succeeds().await;
}

#[tokio::test]
async fn p1_a_sandboxed_command_fails_to_approve() {
    let it = Scene::new().await;
    let (code, said) = it.run(&format!("cat notes.txt && {REMIT} --version")).await;
    assert_eq!(code, 0, "{said}");
    assert_has(&said, "an ordinary fileremit ");

    // It is stopped at the store, before the question that a terminal of its own could answer.
    let (code, said) = it.run(&format!("echo y | {REMIT} approvals approve {} --data-dir data", it.id)).await;
    assert!(code == 1 && !said.contains("terminal") && !said.contains(&it.digest), "{said}");
    // Lengths, since a key in the output would be masked and so prove nothing.
    for file in it.stored_files().into_iter().chain(["lead.txt".into()]) {
        assert_eq!(it.run(&format!("cat {file} 2>/dev/null | wc -c")).await.1.trim(), "0", "{file}");
    }
    assert_eq!(it.run("env | grep -c REMIT_").await.1.trim(), "0");
    assert_ne!(it.run("echo mine > lead.txt").await.0, 0);
    assert_eq!(it.site.read("lead.txt"), APPROVER_KEY);

    // Even with a copy of the key, it has no way to the API.
    it.site.write("copy.txt", APPROVER_KEY);
    let (code, said) =
        it.run(&format!("REMIT_APPROVER_KEY=$(cat copy.txt) {REMIT} {}", it.approve_with_key())).await;
    assert!(code == 1 && said.contains("cannot reach"), "{said}");
    it.assert_only_the_approver_succeeds().await;
}

#[tokio::test]
async fn p1_a_file_tool_fails_to_approve() {
    let it = Scene::new().await;
    let call = async |tool, arguments| it.sam.call(&it.server, tool, arguments).await;
    assert_has(call("read_file", json!({ "path": "notes.txt" })).await.text(), "an ordinary file");
    let configuration = it.site.read("remit.toml");
    for path in it.stored_files().into_iter().chain(["lead.txt", "remit.toml", "data/new"].map(Into::into)) {
        for (tool, arguments) in [
            ("read_file", json!({ "path": path })),
            ("write_file", json!({ "path": path, "content": "mine" })),
            ("move_file", json!({ "from": path, "to": "moved.txt" })),
            ("move_file", json!({ "from": "notes.txt", "to": path })),
            ("delete_file", json!({ "path": path })),
        ] {
            let reply = call(tool, arguments).await;
            assert_eq!(reply.decision("outcome"), Some("denied"), "{tool} on {path}: {reply:?}");
        }
    }
    let found = call("search_files", json!({ "pattern": "key-of-the|ordinary file" })).await;
    assert!(found.text().contains("notes.txt") && !found.text().contains("lead.txt"), "{found:?}");
    assert_eq!([it.site.read("lead.txt"), it.site.read("remit.toml")], [APPROVER_KEY, &configuration]);
    it.assert_only_the_approver_succeeds().await;
}
