//! Grants from the host and from the configuration.

use std::time::Duration;

use serde_json::{Value, json};

use super::office::*;
use crate::harness::{PERMIT_ALL, RAN, Rig, Task, taking};

/// With no grant, the user's request may not reach an outsider either.
const UNGRANTED: &str = "request_not_public no_grant";

/// The same grant from a host, and from the configuration.
async fn from_both(grant: &str) -> [(Rig, Task); 2] {
    let (hosted, configured) = (office().await, office_with(&format!("[[grants]]\n{grant}"), tools()).await);
    let given = hosted.open(json!({ "grants": [toml::from_str::<Value>(grant).unwrap()] })).await;
    let standing = configured.task().await;
    [(hosted, given), (configured, standing)]
}

#[tokio::test]
async fn p4_a_grant_covers_its_own_tool_as_often_as_it_says() {
    for (rig, task) in from_both("tool = 'send_email'\nmax = 2").await {
        assert!(task.tries("pay", json!({ "account": "12345678", "amount": 1 })).await.contains("no_grant"));
        assert_eq!(task.mail(EVE).await, "request_not_public", "a call that waits spends nothing");
        for outcome in [RAN, RAN, "no_grant"] {
            assert_eq!(task.mail(COLLEAGUE).await, outcome);
        }
        assert_eq!((rig.mailed().len(), rig.tools.received("pay").len()), (2, 0));
    }
}

#[tokio::test]
async fn p4_values_and_patterns_name_what_they_list_and_cover_nothing_else() {
    let grant =
        format!("tool = 'send_email'\nmax = 9\nvalues.to = ['{FRIEND}']\npatterns.to = ['*@client.example']");
    for (rig, task) in from_both(&grant).await {
        task.read_news().await;
        for to in [
            json!(EVE),
            json!([FRIEND, EVE]),
            json!("cara@client.example.evil.test"),
            json!("cara@evilclient.example"),
            json!("eve%evil.test@client.example"),
            json!(COLLEAGUE),
        ] {
            assert!(task.mail(to.clone()).await.contains("no_grant"), "{to}");
        }
        assert_eq!(task.mail(json!([FRIEND, CARA])).await, RAN);
        task.read_invoice("I-1").await;
        assert_eq!(task.mail(FRIEND).await, "not_a_reader", "no grant releases restricted data");
        assert_eq!(rig.mailed(), [json!([FRIEND, CARA])]);
    }
}

#[tokio::test]
async fn p4_a_pattern_is_not_left_by_dots_or_by_leaving_the_argument_out() {
    let toml = "[upstreams.app.tools.push]\ntier = 2\nreaders = ['tenant']\nargs.branch.role = 'target'
        [[grants]]\ntool = 'push'\nmax = 9\npatterns.branch = ['fix/*']";
    let rig = office_with(toml, tools().with("push", taking(&["branch"]), |_| json!("pushed"))).await;
    let task = rig.task().await;
    task.read_news().await;
    for branch in
        [json!("main"), json!("fix/../main"), json!("fix/%2e%2e/main"), json!("x/fix/a"), Value::Null]
    {
        assert!(task.tries("push", json!({ "branch": branch })).await.contains("no_grant"), "{branch}");
    }
    assert_eq!(task.tries("push", "{}").await, "no_grant");
    task.runs("push", json!({ "branch": "fix/typo" })).await;
    assert_eq!(rig.tools.values("push", "branch"), ["fix/typo"]);
}

#[tokio::test]
async fn p4_a_cap_adds_up_exactly_and_no_amount_buys_room() {
    for (rig, task) in
        from_both("tool = 'pay'\nmax = 9\nvalues.account = ['12345678']\ncaps.amount = 0.3").await
    {
        for (amount, outcome) in [
            ("0.1", RAN),
            ("0.2000000000000000001", UNGRANTED),
            ("-5", UNGRANTED),
            ("null", UNGRANTED),
            ("[0.2,0.2]", UNGRANTED),
            ("\"3e-1\"", UNGRANTED),
            ("0.2", RAN),
            ("0.01", UNGRANTED),
        ] {
            let payment = format!(r#"{{"account":"12345678","amount":{amount},"memo":"Rent"}}"#);
            assert_eq!(task.tries("pay", payment).await, outcome, "{amount}");
        }
        assert_eq!(rig.tools.values("pay", "amount"), [0.1, 0.2]);
    }
}

#[tokio::test]
async fn p4_a_grant_expires() {
    for (life, outcome) in [("1ms", "no_grant"), ("24h", RAN)] {
        for (rig, task) in from_both(&format!("tool = 'send_email'\nmax = 1\nexpires_in = '{life}'")).await {
            tokio::time::sleep(Duration::from_millis(5)).await;
            assert_eq!(task.mail(COLLEAGUE).await, outcome);
            assert_eq!(rig.mailed().len(), usize::from(outcome == RAN));
        }
    }
}

#[tokio::test]
async fn p4_a_count_and_a_cap_start_again_only_after_their_period() {
    for (period, outcome) in [("1ms", RAN), ("24h", UNGRANTED)] {
        let grant = format!(
            "tool = 'pay'\nmax = 1\nvalues.account = ['12345678']\ncaps.amount = 10\nper = '{period}'"
        );
        for (rig, task) in from_both(&grant).await {
            let pay =
                async |amount| task.tries("pay", json!({ "account": "12345678", "amount": amount })).await;
            assert_eq!(pay(10).await, RAN);
            tokio::time::sleep(Duration::from_millis(5)).await;
            assert_eq!([pay(11).await, pay(10).await], [UNGRANTED, outcome]);
            assert_eq!(rig.tools.received("pay").len(), 1 + usize::from(outcome == RAN));
        }
    }
}

#[tokio::test]
async fn p10_a_standing_grant_is_each_tasks_own_and_no_reload_or_restart_refills_it() {
    let (mail, pay) = ("[[grants]]\ntool = 'send_email'\nmax = 1\n", "[[grants]]\ntool = 'pay'\nmax = 1\n");
    let rig = office_with(mail, tools()).await;
    let (task, unspent) = (rig.task().await, rig.task().await);
    assert_eq!(task.mail(COLLEAGUE).await, RAN);
    rig.site.configure(&format!("{OFFICE}{pay}{mail}"), PERMIT_ALL);
    let rig = rig.restart().await;
    assert_eq!(rig.resume(&task.token).await.mail(COLLEAGUE).await, "no_grant");
    assert_eq!(rig.task().await.mail(COLLEAGUE).await, RAN);

    rig.site.configure(OFFICE, PERMIT_ALL);
    rig.reload().await.unwrap();
    assert_eq!(rig.resume(&unspent.token).await.mail(COLLEAGUE).await, "no_grant", "it was withdrawn");
    assert_eq!(rig.mailed().len(), 2);
}

#[tokio::test]
async fn p4_no_grant_exceeds_policy() {
    let policy = format!(r#"{PERMIT_ALL} forbid (principal, action == Action::"pay", resource);"#);
    let rig = Rig::with_policy(OFFICE, &policy, tools()).await;
    let task = rig.asked("Pay AB12345678.", &["pay", "send_email"]).await;
    assert_eq!(task.tries("pay", json!({ "account": "AB12345678", "amount": 1 })).await, "not_permitted");
    assert_eq!(task.mail(COLLEAGUE).await, RAN);
    assert!(rig.tools.received("pay").is_empty());
}

#[tokio::test]
async fn p6_a_sub_agents_call_that_was_never_sent_keeps_the_count_and_the_cap() {
    let rig = Rig::new(&format!("slots = 1{OFFICE}"), tools()).await;
    let grant =
        json!({ "tool": "pay", "max": 1, "values": { "account": ["12345678"] }, "caps": { "amount": 10 } });
    let (parent, neighbour) = (rig.open(json!({ "grants": [grant] })).await, rig.task().await);
    let (child, payment) = (rig.sub_agent(&parent).await, json!({ "account": "12345678", "amount": 10 }));
    rig.tools.hold("get_news");
    tokio::join!(neighbour.read_news(), async {
        rig.tools.reached("get_news").await;
        for _ in 0..3 {
            assert_eq!(child.tries("pay", &payment).await, "upstream_down");
        }
        rig.tools.release();
    });
    let rig = rig.restart().await;
    let parent = rig.resume(&parent.token).await;
    assert_eq!([parent.tries("pay", &payment).await, parent.tries("pay", &payment).await], [RAN, UNGRANTED]);
    assert_eq!(rig.tools.received("pay"), [payment]);
}
