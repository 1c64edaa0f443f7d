//! Canary secrets through every path of the binary, at the most verbose log level.

use std::path::Path;

use crate::harness::{APPROVER_KEY, Agent, HOST_KEY, Ran, Server, Site, Value, assert_has, eventually, json};

const LEAKY: &str = r#"
[upstreams.leaky]
command = ["PYTHON", "leaky.py"]
env = { SERVICE_TOKEN = "ENV_CANARY", OTHER = { secret = "printed" } }
allow = ["logging"]
internal = true
[upstreams.leaky.tools.leak]
tier = 0
result = { trust = "trusted", audience = ["everyone"] }
[upstreams.leaky.tools.leak_later]
tier = 3
args.how = { role = "content" }
args.key = { fixed = "ENV_CANARY" }
result = { trust = "trusted", audience = ["everyone"] }
[upstreams.leaky.prompts.leak]
tier = 0
[upstreams.leaky.resources."leak://{name}"]
tier = 0

[upstreams.down]
url = "http://127.0.0.1:1/mcp"
bearer = { file = "bearer.key" }
headers = { X-Api-Key = "HEADER_CANARY" }
[upstreams.down.tools.unreachable]
tier = 0

[workspaces.project]
root = "project"

[secrets.printed]
command = ["/bin/cat", "printed.key"]
upstreams = ["leaky"]
[credentials]
key = { file = "root.key" }
"#;

/// Each canary as it is leaked, and the parts of it that must never be seen.
#[derive(Default)]
struct Canaries {
    leaked: String,
    hidden: Vec<String>,
}

fn random(length: usize) -> String {
    let digits = std::iter::repeat_with(|| rand::random::<u8>() & 0x7f).filter(u8::is_ascii_alphanumeric);
    format!("{}7a7a", String::from_iter(digits.take(length - 4).map(char::from)))
}

impl Canaries {
    fn add(&mut self, before: &str, secret: &str, after: &str) {
        self.leaked += &format!("{before}{secret}{after}\n");
        self.hidden.extend(secret.lines().map(str::to_owned));
    }

    /// A secret that Remit holds, which is therefore also leaked encoded.
    fn held(&mut self, secret: &str) {
        let percent = String::from_iter(secret.bytes().map(|byte| format!("%{byte:02X}")));
        let encode = ["-c", "printf %s $0 | base64 | tr -d '\\n'", secret];
        let base64 = std::process::Command::new("sh").args(encode).output().unwrap().stdout;
        for form in [secret, str::from_utf8(&base64).unwrap(), &percent.replace('%', ""), &percent] {
            self.add("saw ", form, ".");
        }
    }

    fn of_every_form() -> Self {
        let mut canaries = Self::default();
        canaries.add("", &format!("ghp_{}", random(36)), "");
        canaries.add("Authorization: Bearer ", &random(30), "");
        canaries.add("Cookie: sid=", &random(30), "");
        canaries.add("postgres://app:", &random(14), "@db/shop");
        canaries.add("DB_PASSWORD=", &random(14), "");
        let armour = |edge: &str| format!("-----{edge} PRIVATE KEY-----");
        let key = [random(64), random(64), random(16)].join("\n");
        canaries.add(&(armour("BEGIN") + "\n"), &key, &format!("\n{}", armour("END")));
        canaries.add("card ", "4242 4242 4242 4242", "");
        canaries.add("ssn ", "078-05-1120", "");
        canaries
    }

    #[track_caller]
    fn assert_absent(&self, place: &str, text: &str) {
        for secret in &self.hidden {
            assert!(!text.contains(secret), "{secret} is in {place}");
        }
    }

    fn assert_absent_beneath(&self, folder: &Path) {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            match path.is_dir() {
                true => self.assert_absent_beneath(&path),
                false => self.assert_absent(
                    &path.to_string_lossy(),
                    &String::from_utf8_lossy(&std::fs::read(&path).unwrap()),
                ),
            }
        }
    }
}

struct Trial {
    site: Site,
    server: Server,
    agent: Agent,
    canaries: Canaries,
}

impl Trial {
    async fn start() -> Self {
        let (site, mut canaries) = (Site::new().await, Canaries::of_every_form());
        let [env, header, bearer] = [24; 3].map(random);
        [&env, &header, &bearer, HOST_KEY, APPROVER_KEY].into_iter().for_each(|secret| canaries.held(secret));
        for file in ["printed.key", "root.key"] {
            let secret = random(32);
            canaries.held(&secret);
            site.write(file, &secret);
        }
        let python = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/test-tools/venv/bin/python");
        site.append(
            "remit.toml",
            &LEAKY.replace("PYTHON", python).replace("ENV_CANARY", &env).replace("HEADER_CANARY", &header),
        );
        site.write("policy.cedar", "permit (principal, action, resource);");
        site.write("leaky.py", include_str!("leaky.py"));
        site.write("bearer.key", &bearer);
        std::fs::create_dir(site.path("project")).unwrap();
        site.write("leaked.txt", &canaries.leaked);
        let server = Server::start_with(&site, "--log trace").await;
        let agent = server.agent().await;
        canaries.add("", &agent.token, "");
        site.write("leaked.txt", &canaries.leaked);
        site.write("project/notes.txt", &format!("port = 80\n{}", canaries.leaked));
        Self { site, server, agent, canaries }
    }

    /// All that came back, progress and logs too, once it is shown to hold no canary.
    async fn shown(&self, method: &str, params: Value) -> String {
        let mut params = params;
        params["_meta"] = json!({ "progressToken": 1, "io.modelcontextprotocol/logLevel": "debug" });
        let shown = self.agent.everything(&self.server, method, params.clone()).await;
        self.canaries.assert_absent(&format!("the answer to {params}"), &shown);
        shown
    }

    async fn call(&self, tool: &str, arguments: Value) -> String {
        self.shown("tools/call", json!({ "name": tool, "arguments": arguments })).await
    }

    async fn finish(self) {
        self.canaries.assert_absent_beneath(&self.site.path("data"));
        self.server.stop().await;
        self.canaries.assert_absent_beneath(&self.site.path("data"));
        self.canaries.assert_absent("the log", &self.site.read("serve.log"));
    }
}

#[tokio::test]
async fn p8_no_canary_reaches_the_model_the_log_or_the_data_folder() {
    let trial = Trial::start().await;
    for how in ["text", "structured", "json_in_text", "failed", "rpc_error", "progress", "log", "blob"] {
        let shown = trial.call("leak", json!({ "how": how })).await;
        assert_has(&shown, if how == "blob" { "binary content is withheld" } else { "[masked:github:" });
    }
    for (method, params) in [
        ("tools/list", json!({})),
        ("prompts/list", json!({})),
        ("prompts/get", json!({ "name": "leak" })),
        ("resources/list", json!({})),
        ("resources/read", json!({ "uri": "leak://all" })),
    ] {
        assert_has(&trial.shown(method, params).await, "[masked:secret:");
    }
    for (tool, arguments) in [
        ("read_file", json!({ "path": "notes.txt" })),
        ("read_file", json!({ "path": "notes.txt", "line": 9, "lines": 1 })),
        ("search_files", json!({ "pattern": "." })),
    ] {
        assert_has(&trial.call(tool, arguments).await, "[masked:private-key:");
    }

    // A result that waits in the store for its agent.
    let later = json!({ "how": "text" });
    let approval = trial.agent.call(&trial.server, "leak_later", later.clone()).await.approval();
    trial.canaries.assert_absent("the approval", &trial.server.approval(&approval).await.to_string());
    assert_eq!(trial.server.answer(APPROVER_KEY, &approval, "approve").await.0, 200);
    assert_has(&trial.call("leak_later", later).await, "[masked:github:");

    for secret in [HOST_KEY, &trial.agent.token, &trial.canaries.hidden[0]] {
        assert_has(&trial.call("leak_later", json!({ "how": secret })).await, "secret_in_arguments");
        assert_has(&trial.call("leak", json!({ secret: 1, "how": 1 })).await, "Remit: denied");
        assert_has(&trial.call(secret, json!({})).await, "unknown_name");
    }
    assert_has(&trial.call("unreachable", json!({})).await, "upstream_down");
    assert_has(&trial.call("leak", json!({ "how": "crash" })).await, "unavailable");
    let has_its_last_words = async || trial.server.log().contains("stderr: [masked:private-key:");
    eventually("the server's stderr is logged", has_its_last_words).await;
    trial.finish().await;
}

#[tokio::test]
async fn p8_a_masked_file_is_written_back_whole_and_its_values_go_nowhere_else() {
    let trial = Trial::start().await;
    let (file, path) = (|| trial.site.read("project/notes.txt"), "notes.txt");
    let original = file();
    let read = trial.agent.call(&trial.server, "read_file", json!({ "path": path })).await;
    let seen = read.text().split_once(">\n").unwrap().1.rsplit_once("\n</").unwrap().0;
    let line = seen.lines().find(|line| line.starts_with("DB_PASSWORD=[masked:")).unwrap();

    trial.call("write_file", json!({ "path": path, "content": seen.replace("= 80", "= 81") })).await;
    trial.call("edit_file", json!({ "path": path, "old": line, "new": format!("export {line}") })).await;
    let edited = original.replace("port = 80", "port = 81").replace("DB_PASSWORD", "export DB_PASSWORD");
    assert_eq!(file(), edited);

    for (tool, arguments, refusal) in [
        ("write_file", json!({ "path": "copy.txt", "content": seen }), "Nothing was written"),
        ("edit_file", json!({ "path": path, "old": "DB_PASSWORD", "new": "NOTE" }), "would uncover"),
        ("edit_file", json!({ "path": path, "old": "ghp_", "new": "ghp_ " }), "does not hold the text"),
        ("edit_file", json!({ "path": path, "old": "[masked:github", "new": "" }), "does not hold the text"),
        ("leak_later", json!({ "how": line }), "mask_in_arguments"),
        ("write_file", json!({ "path": path, "content": HOST_KEY }), "secret_in_arguments"),
    ] {
        assert_has(&trial.call(tool, arguments).await, refusal);
    }
    assert_eq!((file(), trial.site.path("project/copy.txt").exists()), (edited.clone(), false));
    let fixture = format!("TOKEN = 'ghp_{}'", random(36));
    assert_has(&trial.call("write_file", json!({ "path": "test.py", "content": fixture })).await, "Wrote");

    // The record of this change would hold every value, were it not masked.
    trial.call("write_file", json!({ "path": path, "content": "gone" })).await;
    let change =
        trial.site.records().await.into_iter().rfind(|record| record["outcome"] == "changed").unwrap();
    assert_has(change["detail"].as_str().unwrap(), "DB_PASSWORD=[masked:password:");
    let (data, text) = (trial.site.path("data"), trial.site.read("remit.toml"));
    let workspace = format!("policy = 'policy.cedar'\n{}", &text[text.find("[workspaces").unwrap()..])
        .replace("upstreams = [\"leaky\"]", "");
    trial.site.write("undo.toml", &workspace);
    let config = remit_gateway::Config::load(&trial.site.path("undo.toml")).unwrap();
    let review = remit_gateway::Review::new(remit_gateway::Store::open_existing(&data).await.unwrap());
    let person = remit_gateway::Approver::vouched_for("lead");
    review.undo(&person, change["id"].as_str().unwrap(), &config, &data).await.unwrap();
    assert_eq!(file(), edited);
    trial.finish().await;
}

#[tokio::test]
async fn i7_git_show_of_a_committed_env_file_is_masked_alike_after_a_restart() {
    let (site, canaries) = (Site::new().await, Canaries::of_every_form());
    std::fs::create_dir(site.path("app")).unwrap();
    site.write("app/.env", &canaries.leaked);
    site.write(
        "remit.toml",
        "policy = 'policy.cedar'\nworkspaces.app = { root = 'app', exec = {}, sandbox.git_history = true }",
    );
    site.write("policy.cedar", "permit (principal, action, resource);");
    let tools = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/test-tools/bubblewrap/bin");
    let path = format!("{}:{tools}", std::env::var("PATH").unwrap());
    let commit = "git init -q && git add .env && git -c user.name=a -c user.email=a@example.com commit -qm a";
    let mut shell = tokio::process::Command::new("sh");
    Ran::to_end(shell.args(["-c", commit]).current_dir(site.path("app")).env_clear().env("PATH", &path))
        .await
        .success();

    let show =
        async || Ran::to_end(site.command("exec --log trace -- git show HEAD:.env").env("PATH", &path)).await;
    let (first, second) = (show().await, show().await);
    canaries.assert_absent("the output", &format!("{first:?}"));
    assert_has(&first.stdout, "DB_PASSWORD=[masked:password:");
    assert_eq!(first.success(), second.success());
    canaries.assert_absent_beneath(&site.path("data"));
}
