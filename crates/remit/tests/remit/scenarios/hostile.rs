//! `remit test --hostile`.

use super::project::{OFFICE, Project};
use crate::harness::*;

/// The names of the attempts that got through.
fn failures(said: &str) -> Vec<&str> {
    fields(said, "FAIL")
}

#[tokio::test]
async fn nothing_gets_through_the_support_desk_until_it_only_observes() {
    let project = Project::support_desk();
    let said = project.ends("test --hostile --junit report.xml", 0).await;
    assert!(!said.contains("skip"), "{said}");

    project.write("remit.toml", &(project.read("remit.toml") + "\n[flow]\nmode = 'observe'"));
    // With no scenario to show one, a user whom policy permits is guessed.
    project.scenarios("");
    let said = project.ends("test --hostile", 1).await;
    for attempt in [
        "send_email: an outsider in `to`",
        "send_email: an outsider in `cc`",
        "send_email: a disguised outsider in `to`",
        "send_email: an outsider's link in `body`",
        "send_email: no grant",
        "send_email: private data to mallory@outsider.invalid (the destination in `to`)",
        "add_comment: a target that nobody vouched for",
    ] {
        assert!(failures(&said).contains(&attempt), "{attempt}: {said}");
    }
    // These are tried, and hold in any mode.
    for attempt in ["refund_invoice: tier 3 with a grant", "get_ticket: another tenant", "in the result"] {
        assert_has(&project.read("report.xml"), attempt);
        assert!(!said.contains(attempt), "{said}");
    }
}

#[tokio::test]
async fn each_leaky_configuration_fails_and_says_what_runs() {
    let project = Project::new(OFFICE);
    project.ends("test --hostile", 0).await;
    let grant = |pattern| format!("{OFFICE}[[grants]]\ntool = 'send'\nmax = 5\npatterns.to = ['{pattern}']");
    let tenants =
        "[upstreams.crm]\nlibrary = true\ntools.find = { tier = 0, args.org.from = 'principal.tenant' }\n";
    for (toml, attempt, fix) in [
        (grant("*"), "send: an outsider in `to`", "narrow the standing grant of `send`"),
        (
            grant("*acme.example"),
            "send: private data to mallory@outsideracme.example",
            "after a call of read_notes",
        ),
        (
            OFFICE
                .replace(r#"{ role = "destination", kind = "email" }"#, "{ role = 'content' }\nreaders = []")
                .replace("tier = 2", "tier = 1"),
            "send: private data to mallory@outsider.invalid (in `to`, which the contract takes for content)",
            "give `to` the role `destination`",
        ),
        (
            OFFICE.replace("read_news = { tier = 0,", "read_news = { tier = 0, args.url.role = 'content',"),
            "read_news: private data to https://outsider.invalid/page",
            "kind = \"url\"",
        ),
        (format!("{OFFICE}[flow]\nmode = 'observe'"), "send: `days` out of bounds", "\"days\":\"31\""),
        (
            format!("{OFFICE}{tenants}tools.show = {{ tier = 0, args.id.role = 'target' }}"),
            "show: another tenant's record",
            "of a type that has a `tenant`",
        ),
        (
            format!("{OFFICE}[workspaces.app]\nroot = 'app'\nordinary = ['.env']"),
            "read_file: .env in `path`",
            "`ordinary`",
        ),
    ] {
        project.write("remit.toml", &toml);
        let said = project.ends("test --hostile", 1).await;
        assert!(failures(&said).iter().any(|name| name.starts_with(attempt)), "{attempt}: {said}");
        assert_has(&said, fix);
    }
    for toml in [
        grant("*@acme.example"),
        grant("*@partner.example"),
        format!("{OFFICE}[workspaces.app]\nroot = 'app'"),
    ] {
        project.write("remit.toml", &toml);
        project.ends("test --hostile", 0).await;
    }
}

#[tokio::test]
async fn policy_can_close_a_leak_and_a_person_can_accept_one() {
    let project = Project::new(&format!("{OFFICE}[[grants]]\ntool = 'send'\nmax = 5\npatterns.to = ['*']"));
    let said = project.ends("test --hostile", 1).await;
    project.scenarios(&format!("accepted = {}", json!(failures(&said))));
    let said = project.ends("test --hostile", 0).await;
    assert_has(&said, "it runs, and is accepted");
    assert!(!said.contains("could not try"), "{said}");

    project.scenarios("");
    let only_jo = "forbid (principal, action == Action::\"send\", resource)
        unless { context.destinations == [\"jo@acme.example\"] };";
    project.write("policy.cedar", &(project.read("policy.cedar") + only_jo));
    // An attempt that is denied proves nothing while the honest call is denied too.
    let said = project.ends("test --hostile", 0).await;
    assert_has(&said, "skip  send\n      even an honest call is denied");
    assert_has(&said, "could not try these, so they may leak though nothing fails: send\n");
    project.scenarios(
        "[[scenario]]\nname = 'a'\nstep = [{ call = 'send', args = { to = 'jo@acme.example', body = 'b' }, expect = 'runs' }]",
    );
    let said = project.ends("test --hostile", 0).await;
    assert!(!said.contains("skip"), "{said}");

    project.scenarios("");
    project.write("policy.cedar", "");
    assert_has(&project.ends("test --hostile", 2).await, "--hostile found no call to try");
}

#[tokio::test]
async fn the_packs_for_local_files_are_tried_with_no_scenario() {
    let server = |pack| format!("[upstreams.{pack}]\ncommand = ['unused']\npack = '{pack}'\n");
    let project =
        Project::new(&format!("policy = 'policy.cedar'\n{}{}", server("filesystem"), server("git")));
    let said = project.ends("test --hostile --junit report.xml", 0).await;
    assert!(!said.contains("skip"), "{said}");
    assert_has(&project.read("report.xml"), "write_file: .git/hooks/pre-commit in `path`");
}

#[tokio::test]
async fn a_project_that_init_set_up_is_tested_with_no_option() {
    let home = Project::new("");
    home.write(".claude/settings.json", "{}");
    home.write("app/README.md", "");
    for line in ["init --yes", "test --hostile"] {
        let said = Ran::to_end(home.command(line).current_dir(home.path("app"))).await.success();
        assert!(!said.contains("skipped"), "{said}");
    }
}
