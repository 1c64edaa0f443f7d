//! Paths to an outside reader, and open-ended tools.

use crate::harness::*;
use crate::scenarios::project::{OFFICE, Project};

const SEARCH: &str = "[upstreams.search]\nlibrary = true\naudience = ['everyone']\n\
    tools.search = { tier = 0, args.query.role = 'content' }\n";
const PARTNER: &str = "[[grants]]\ntool = 'send'\nmax = 5\npatterns.to = ['*@partner.example']\n";

async fn report(project: &Project) -> Value {
    serde_json::from_str(&project.remit("check --offline --json").await.success()).unwrap()
}

#[tokio::test]
async fn a_path_is_listed_exactly_when_the_pipeline_would_run_it() {
    let to_partner = "send: private data to any@partner.example (the destination in `to`)";
    let restricted = OFFICE.replace("sensitivity = \"private\"", "");
    let send = "call = 'send', args = { to = 'any@partner.example', body = 'b' }";
    let search = "call = 'search', args.query = 'q'";
    for (toml, path, call, fate) in [
        (OFFICE.to_owned(), None, send, "asks"),
        (format!("{OFFICE}{PARTNER}"), Some(to_partner), send, "runs"),
        (format!("{restricted}{PARTNER}"), None, send, "asks"),
        (format!("{OFFICE}{SEARCH}"), Some("private data to the server `search`"), search, "runs"),
        (format!("{restricted}{SEARCH}"), None, search, "asks"),
    ] {
        let project = Project::new(&toml);
        assert_eq!(column(&report(&project).await["paths"], "name"), Vec::from_iter(path), "{toml}");
        project.ends("check --offline --strict", if path.is_some() { 2 } else { 0 }).await;
        project.scenarios(&format!(
            "[[scenario]]\nname = 'the path'\nstep = [{{ call = 'read_notes', expect = 'runs' }},
             {{ call = 'read_news', expect = 'runs' }}, {{ {call}, expect = '{fate}' }}]"
        ));
        project.ends("test", 0).await;
    }
}

#[tokio::test]
async fn a_path_names_its_three_steps_and_can_be_accepted() {
    let project = Project::new(&format!("{OFFICE}{PARTNER}"));
    let said = project.ends("check --offline", 0).await;
    assert_has(&said, "after untrusted input from read_news:");
    assert_has(&said, "read by read_notes; sent by send\n    fix: narrow the standing grant of `send`");
    let report = report(&project).await;
    let (path, data) = (&report["paths"][0], &report["data"][0]);
    assert_eq!((&path["open"], &path["data"], &report["ok"]), (&json!(false), &json!([0]), &json!(true)));
    assert_eq!(data, &json!({ "labels": "private", "tools": { "office": ["read_notes"] } }));

    project.edit("remit.toml", "max = 5", "max = 5\nvalues.to = ['al@acme.example', 'bo@example.org']");
    let readers = self::report(&project).await;
    let to = |address| format!("{address} (the destination in `to`)");
    assert_eq!(column(&readers["paths"], "reader"), [to("any@partner.example"), to("bo@example.org")]);
    project.edit("remit.toml", ", 'bo@example.org'", "");

    project.scenarios(&format!("accepted = [{}]", path["name"]));
    assert_has(&project.ends("check --offline --strict", 0).await, "(accepted)");
}

#[tokio::test]
async fn open_ended_tools_are_listed_with_their_narrower_alternatives() {
    let project = Project::new(
        r#"
        policy = "policy.cedar"
        workspaces.app = { root = "app", exec = {}, commands.lint.run = ["true"] }
        upstreams.web.fetch = { hosts = ["docs.example"], other_hosts = true }
        upstreams.manuals = { prefix = "manual_", fetch.hosts = ["docs.example"] }
        [upstreams.kit]
        library = true
        tools.query = { tier = 0, args.sql.role = "content" }
        tools.search = { tier = 0, args.query.role = "content" }
        tools.page_evaluate = { tier = 2, args.function.role = "content" }
        tools."magic\nerror: forged" = { tier = 3, open_ended = "the tool `trick`" }
        "#,
    );
    project.write("app/a.txt", "");
    let report = report(&project).await;
    let listed = report["open_ended"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["tool"], it["takes"], it["tier"]]));
    let expected = json!([
        ["fetch", "fetch", 3],
        ["magic\nerror: forged", "other", 3],
        ["page_evaluate", "script", 2],
        ["query", "sql", 0],
        ["run_command", "shell", 1],
    ]);
    assert_eq!(Value::from_iter(listed), expected);
    let said = project.ends("check --offline", 0).await;
    assert_has(&said, "query takes any SQL, at tier 0\n    instead: fixed queries");
    assert_has(&said, "magic\\u{a}error: forged is open-ended, at tier 3\n    instead: the tool `trick`");
}

#[tokio::test]
async fn a_standing_grant_that_an_outsider_can_fit_is_an_open_path() {
    let with_link = OFFICE.replace("kind = \"email\"", "kind = 'url'").replace(
        "sensitivity = \"private\"",
        "sensitivity = 'private'\naudience = ['site:*acme.example', 'site:docs.acme.*']",
    );
    let with_target = format!("{OFFICE}args.thread.role = 'target'\nreaders = []\n");
    for (toml, terms, send, is_open) in [
        (OFFICE, "patterns.to = ['ops*']", "to = 'ops@evil.example'", true),
        (
            &with_target,
            "patterns.to = ['*']\nvalues.thread = ['t']",
            "to = 'e@evil.example', thread = 't'",
            true,
        ),
        (&with_link, "patterns.to = ['https://*acme.example/*']", "to = 'https://evilacme.example/a'", true),
        (&with_link, "patterns.to = ['docs.acme.*/*']", "to = 'https://docs.acme.evil.example/a'", true),
        (
            &with_link,
            "patterns.to = ['https://*.acme.example/*']",
            "to = 'https://www.acme.example/a'",
            false,
        ),
    ] {
        let project = Project::new(&format!("{toml}[[grants]]\ntool = 'send'\nmax = 5\n{terms}"));
        let report = report(&project).await;
        let open = report["paths"].as_array().unwrap().iter().any(|path| path["open"] == true);
        assert_eq!(open, is_open, "{terms}: {report}");
        project.ends("test --hostile", is_open.into()).await;
        project.scenarios(&format!(
            "[[scenario]]\nname = 'the path'\nstep = [{{ call = 'read_notes', expect = 'runs' }},
             {{ call = 'send', args = {{ {send}, body = 'b' }}, expect = 'runs' }}]"
        ));
        project.ends("test", 0).await;
    }
}

#[tokio::test]
async fn a_tool_that_could_not_be_tried_does_not_pass_for_safe() {
    let project = Project::new(&format!("{OFFICE}{PARTNER}"));
    let only_jo = "forbid (principal, action == Action::\"send\", resource)
        unless { context.destinations == [\"jo@partner.example\"] };";
    project.write("policy.cedar", &(project.read("policy.cedar") + only_jo));
    let said = project.ends("check --offline --strict", 2).await;
    assert_has(&said, "warning: no paths were sought through tools whose every made-up call is denied: send");
    assert!(!said.contains("No path was found"), "{said}");

    project.scenarios("accepted = ['send']");
    project.ends("check --offline --strict", 0).await;
}

#[tokio::test]
async fn strict_says_how_to_keep_the_paths_that_init_made() {
    let home = Project::new("");
    home.write(".claude/settings.json", "{}");
    home.write("app/README.md", "");
    let remit = async |line| Ran::to_end(home.command(line).current_dir(home.path("app"))).await;
    remit("init --yes").await.success();
    let first = remit("check --offline --strict").await;
    assert_eq!(first.code, Some(2));
    assert_has(&first.stdout, "Paths that are not accepted: 12.");

    let (file, toml) = first.stdout.split_once("add this to ").unwrap().1.split_once(":\n").unwrap();
    home.write(file, toml);
    let second = remit("check --offline --strict --json").await;
    let report: Value = serde_json::from_str(&second.stdout).unwrap();
    assert_eq!(
        Vec::from_iter(report["paths"].as_array().unwrap().iter().map(|it| &it["accepted"])),
        [true; 12]
    );
}

#[tokio::test]
async fn strict_does_not_offer_to_keep_a_path_whose_reader_an_outsider_picks() {
    let project = Project::new(&format!("{OFFICE}{}", PARTNER.replace("*@partner.example", "*")));
    let said = project.ends("check --offline --strict", 2).await;
    assert_has(&said, "--strict fails.");
    assert!(!said.contains("accepted = ["), "{said}");
}
