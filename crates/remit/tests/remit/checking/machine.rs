//! Upstreams, pins, packages and the sandbox.

use super::found;
use crate::harness::*;
use crate::scenarios::project::{Project, snapshot};

#[tokio::test]
async fn contracts_are_held_against_what_the_upstream_offers_and_nothing_is_stored() {
    let site = Site::new().await;
    let said = site.remit("check --strict").await.success();
    assert_has(&said, "No path was found");
    assert!(!site.path("data").exists() && site.calls_received() == 0);

    let line = site.edit("remit.toml", "args.body ", "args.bodie ");
    site.remit("check --offline").await.success();
    let ran = site.remit("check").await;
    assert_eq!(ran.code, Some(1), "{ran:?}");
    assert_has(&ran.stdout, &format!("error: remit.toml:{line}: the upstream has no argument `bodie`"));
    assert_has(&ran.stdout, "fix: did you mean `body`?");
}

#[tokio::test]
async fn i8_a_changed_definition_is_reported_and_no_pin_moves() {
    let (site, server) = Site::served().await;
    server.stop().await;
    assert_eq!(found(&site.remit("check --json").await.success(), "withheld"), [""; 0]);

    // A gateway that starts with this lock file copies its pins into the store.
    site.write("remit.lock", &site.remit("pins export").await.success());
    site.edit("remit.lock", "Read an invoice.", "As it was reviewed.");
    let withheld = ["warning: new or changed, and so withheld, on `desk`: get_invoice"];
    let stored = || std::fs::read(site.path("data/remit.db")).unwrap();
    let (before, pins) = (stored(), site.remit("pins export").await.success());
    assert_eq!(found(&site.remit("check --json").await.success(), "withheld"), withheld);
    assert_eq!(site.remit("check --strict").await.code, Some(2));
    assert!(stored() == before);
    assert_eq!(site.remit("pins export").await.success(), pins);
    assert_eq!(site.remit("pins").await.success(), "No definition is withheld.\n");

    std::fs::remove_dir_all(site.path("data")).unwrap();
    Server::start(&site).await.stop().await;
    std::fs::remove_file(site.path("remit.lock")).unwrap();
    assert_eq!(found(&site.remit("check --json").await.success(), "withheld"), withheld);
}

#[tokio::test]
async fn what_this_machine_lacks_is_a_warning_and_offline_starts_nothing() {
    let project = Project::new(
        r#"
        policy = "policy.cedar"
        upstreams.broken.command = ["/bin/sh", "-c", "echo x > started"]
        upstreams.floating.command = ["./bin/npx", "-y", "@acme/server", "--token", "hunter2"]
        upstreams.exact.command = ["./bin/npx", "-y", "@acme/server@1.2.3"]
        workspaces.app = { root = "app", exec = {}, sandbox.bubblewrap = "/no/bwrap" }
        "#,
    );
    project.write("app/a.txt", "");
    let before = snapshot(&project.path(""));
    let report = project.remit("check --offline --json").await.success();
    assert_eq!(snapshot(&project.path("")), before);
    assert_eq!(found(&report, "unreachable"), [""; 0]);
    assert_has(&found(&report, "no_sandbox")[0], "warning: the commands of `app` cannot run here");
    let unpinned = "warning: upstream `floating` runs `@acme/server` with no exact version, so its code can change unseen";
    assert_eq!(found(&report, "unpinned_package"), [unpinned]);
    assert!(!report.contains("hunter2"), "{report}");

    let report = project.remit("check --json").await.success();
    assert!(project.path("started").exists());
    assert_eq!(found(&report, "unreachable").len(), 3, "{report}");
    project.ends("check --offline --strict", 2).await;
}

#[tokio::test]
async fn a_mistake_is_json_too_when_json_is_asked_for() {
    let project = Project::new("policy = 'policy.cedar'\npolcy = 1");
    let ran = project.remit("check --json").await;
    assert_eq!(ran.code, Some(1));
    assert_has(&found(&ran.stdout, "invalid")[0], "error: remit.toml:2: unknown field `polcy`");
    assert_has(&ran.stdout, "\"ok\": false");
}
