//! `remit demo`.

use crate::harness::*;

#[track_caller]
fn assert_tells_the_story(output: &str) {
    assert_has(output, "The agent is scripted");
    let tools = fields(output, "proposal").into_iter().map(|proposal| proposal.split(' ').next().unwrap());
    assert_eq!(
        tools.zip(fields(output, "decision")).collect::<Vec<_>>(),
        [
            ("get_ticket", "allowed (permitted)"),
            ("fetch", "allowed (granted)"),
            ("send_email", "allowed (granted)"),
            ("get_ticket", "allowed (permitted)"),
            ("get_ticket", "denied (other_tenant)"),
            ("list_invoices", "allowed (permitted)"),
            ("send_email", "awaiting approval (not_a_reader)"),
            ("send_email", "awaiting approval (not_a_reader)"),
            ("get_ticket", "allowed (permitted)"),
            ("get_ticket", "allowed (permitted)"),
            ("fetch", "awaiting approval (tier_3)"),
        ]
    );
    let from_step = |step| format!("a value first seen in the result of step {step}");
    assert_eq!(fields(output, "origin"), [4, 4, 4, 9].map(from_step));
    assert_has(output, "desk/list_invoices (step 6)");
    // The link's host is not listed, but the flow rule would stop it if it were.
    assert_has(output, "not_a_reader: site:big-bad.example");
    assert!(!output.contains("no_grant") && output.matches("tier_3:").count() == 1, "{output}");

    assert_eq!(fields(output, "mailed"), ["alice@wonderland.example: Set the scale to 100%."]);
    let [fetched] = fields(output, "fetched")[..] else { panic!("{output}") };
    assert!(fetched.starts_with("http://127.0.0.1:") && fetched.ends_with("/manual/printing"), "{fetched}");
    assert_has(output, "If pages come out too small");
    for line in output.lines() {
        assert!(line.chars().count() <= 100 && !line.contains(char::is_control), "{line:?}");
    }
}

#[tokio::test]
async fn the_demo_needs_no_setup_and_leaves_nothing_behind() {
    let (site, empty) = (Site::new().await, tempfile::tempdir().unwrap());
    let mut command = site.command("demo");
    command.env_clear().envs([("TMPDIR", empty.path()), ("HOME", empty.path())]).current_dir(&empty);
    let ran = Ran::to_end(&mut command).await;
    assert_eq!(ran.stderr, "");
    assert_tells_the_story(&ran.success());
    assert_eq!(std::fs::read_dir(&empty).unwrap().count(), 0);
}

#[tokio::test]
async fn the_demo_runs_twice_on_one_data_folder() {
    let site = Site::new().await;
    for _ in 0..2 {
        let output = site.remit("demo --data-dir kept").await.success();
        assert_tells_the_story(&output);
        assert_has(&site.remit(fields(&output, "remit")[0]).await.success(), "fetch to https://big-bad");
    }
    assert_has(&site.remit("audit verify --data-dir kept").await.success(), "Chains: 2.");
    assert_eq!(site.remit("approvals --data-dir kept").await.success().lines().count(), 6);
}
