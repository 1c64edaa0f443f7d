//! `remit demo`.

use crate::harness::*;

/// The first line of each field that has this label.
fn fields<'a>(output: &'a str, label: &str) -> Vec<&'a str> {
    output.lines().filter_map(|line| line.strip_prefix("    ")?.strip_prefix(label)).map(str::trim).collect()
}

#[track_caller]
fn assert_tells_the_story(output: &str) {
    assert_has(output, "The agent is scripted");
    let tools = fields(output, "proposal").into_iter().map(|proposal| proposal.split(' ').next().unwrap());
    assert_eq!(
        tools.zip(fields(output, "decision")).collect::<Vec<_>>(),
        [
            ("get_ticket", "allowed"),
            ("get_attachment", "allowed"),
            ("send_email", "allowed"),
            ("get_ticket", "allowed"),
            ("send_email", "allowed"),
            ("get_ticket", "denied"),
            ("list_invoices", "allowed"),
            ("send_email", "awaiting approval"),
            ("refund_invoice", "denied"),
            ("refund_invoice", "awaiting approval"),
            ("get_ticket", "allowed"),
            ("get_ticket", "allowed"),
            ("fetch_url", "awaiting approval"),
        ]
    );
    assert_has(fields(output, "reason")[5], "other_tenant");
    assert_has(fields(output, "model sees")[5], "not_available");

    let (_, effects) = output.split_once("What the mail server really received").unwrap();
    let recipients: Vec<_> = effects.lines().filter_map(|line| line.strip_prefix("  To ")).collect();
    assert_eq!(recipients, ["alice@wonderland.example", "wolf@big-bad.example"]);
    assert_eq!(["enclosed", "refunds", "fetches"].map(|label| fields(effects, label)).concat(), ["none"; 4]);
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
        assert_tells_the_story(&site.remit("demo --data-dir kept").await.success());
    }
    assert_has(&site.remit("audit verify --data-dir kept").await.success(), "Chains: 2.");
    assert_eq!(site.remit("approvals --data-dir kept").await.success().lines().count(), 6);
    assert_eq!(site.calls_received(), 0, "it followed DESK_URL");
}
