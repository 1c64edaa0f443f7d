//! Mistakes in the configuration and the policy are found at load, with their place and their fix.

use remit_gateway::ConfigError;
use serde_json::json;

use crate::harness::{EFFECTS, PERMIT_ALL, RAN, Rig, Site, Tools, taking};

const TOML: &str = r#"
[principal.attributes]
groups = { type = "set" }

[resources.ticket]
lookup = { upstream = "app", tool = "lookup", args.key = { from = "resource.id" } }
attributes.project = { type = "string" }

[upstreams.app.tools.refund]
tier = 2
resource = "ticket:{number}"
args.amount = { role = "control", kind = "integer" }
args.teams = { from = "principal.groups" }
"#;

const POLICY: &str = r#"
permit (principal, action, resource);

forbid (principal,
  action == Action::"refund",
  resource is ticket)
when { context.args has amount }
when { context.args.amount > 100 }
when { resource.project == "p" }
when { context.upstream == Upstream::"app" }
unless { principal.groups.contains("finance") };
"#;

fn tools() -> Tools {
    Tools::one("refund", taking(&["number", "amount", "teams"])).with(
        "lookup",
        taking(&["key"]),
        Clone::clone,
    )
}

/// Replaces `right` with `wrong` in one file, and checks that the error points at that line.
async fn mistake(file: &str, right: &str, wrong: &str) -> ConfigError {
    let site = Site::new(TOML, if file == "policy.cedar" { POLICY } else { PERMIT_ALL });
    let text = site.read(file);
    let line = text.lines().position(|line| line.contains(right)).unwrap() + 1;
    site.write(file, text.replacen(right, wrong, 1));
    let error = site.mistake(&tools()).await;
    let place = format!("{}:{line}: ", site.path().join(file).display());
    assert!(error.to_string().starts_with(&place), "`{wrong}` is on line {line}: {error}");
    error
}

async fn assert_suggests(file: &str, typos: &[(&str, &str, &str)]) {
    assert!(Site::new(TOML, POLICY).start(&tools()).await.is_ok());
    for (right, wrong, nearest) in typos {
        let error = mistake(file, right, wrong).await;
        assert!(error.fix.as_ref().is_some_and(|fix| fix.contains(nearest)), "`{wrong}`: {error}");
    }
}

#[tokio::test]
async fn f1_a_wrong_name_in_the_configuration_gives_file_line_and_nearest_name() {
    let typos = [
        ("tier", "teir", "`tier`"),
        ("\"control\"", "\"contorl\"", "`control`"),
        ("tools.refund", "tools.refnud", "`refund`"),
        ("args.amount", "args.amuont", "`amount`"),
        ("ticket:{", "tciket:{", "`ticket`"),
        ("principal.groups", "principal.group", "`groups`"),
        ("upstream = \"app\"", "upstream = \"ap\"", "`app`"),
        ("tool = \"lookup\"", "tool = \"look_up\"", "`lookup`"),
        ("args.key", "args.kye", "`key`"),
    ];
    assert_suggests("remit.toml", &typos).await;
}

#[tokio::test]
async fn f1_a_wrong_argument_in_a_resource_pattern_gives_its_line() {
    assert_suggests("remit.toml", &[("{number}", "{numbr}", "`number`")]).await;
}

#[tokio::test]
async fn f1_a_wrong_name_in_the_policy_gives_file_line_and_nearest_name() {
    let typos = [
        ("\"refund\"", "\"refnud\"", "\"refund\""),
        ("is ticket", "is tciket", "`ticket`"),
        ("has amount", "has amuont", "`amount`"),
        ("args.amount", "args.amuont", "`amount`"),
        ("resource.project", "resource.projet", "`project`"),
        ("context.upstream", "context.upstrem", "`upstream`"),
        ("Upstream::\"app\"", "Upstream::\"ap\"", "\"app\""),
        ("principal.groups", "principal.grups", "`groups`"),
    ];
    assert_suggests("policy.cedar", &typos).await;
}

#[tokio::test]
async fn f1_a_wrong_name_that_is_the_start_of_the_right_one_gives_its_own_line() {
    assert_suggests("policy.cedar", &[("args.amount", "args.amoun", "`amount`")]).await;
}

#[tokio::test]
async fn f1_a_rule_that_can_never_apply_is_a_mistake() {
    let rule = r#"forbid (principal, action == Action::"send", resource) when { context.args has id };"#;
    let error = Site::new(EFFECTS, &format!("{PERMIT_ALL}\n{rule}")).mistake(&Tools::effects()).await;
    assert_eq!((&*error.message, error.line.unwrap().0), ("this rule can never apply", 2));
}

#[tokio::test]
async fn a_contract_that_leaves_something_unchecked_is_a_mistake() {
    for (contract, message) in [
        ("tier = 2", "`id` has no role"),
        ("args.id.role = 'target'", "has no tier"),
        ("tier = 4", "a tier is 0"),
        ("tier = 1\nresource = 'doc:{id}'", "nothing tells Remit whose `doc`"),
        ("tier = 0\nresult = { shape = 'prose', keep = ['id'] }", "no fields to filter by"),
        ("tier = 0\nargs.id = { role = 'target', max = 3 }", "only a control has bounds"),
    ] {
        let toml = format!("[resources.doc]\ntenant = '/tenant'\n[upstreams.app.tools.edit]\n{contract}");
        let error = Site::new(&toml, PERMIT_ALL).mistake(&Tools::one("edit", taking(&["id"]))).await;
        assert!(error.message.contains(message) && error.line.is_some(), "{contract}: {error}");
    }
}

#[test]
fn p8_no_mistake_quotes_a_credential() {
    for toml in [
        "[hosts.web]\nkey = 's3cret'",
        "[hosts.web]\nkey = '${TOKEN}'",
        "[hosts.web]\nkey = { value = 's3cret' }",
        "[hosts]\nweb = { key = 's3cret' }",
        "[hosts]\nweb.key = 's3cret'",
        "[upstreams]\nweb.url = 'https://ada:s3cret@example.com'",
        "[upstreams.web]\nurl = 'https://ada:s3cret@example.com/${TOKEN}'",
        "[upstreams.web]\nurl = 'https://example.com'\nbearer = 's3cret",
        "[upstreams.web]\nurl = 'https://example.com'\nheaders = 'Authorization: s3cret'",
        "[upstreams.web.headers]\n'X Key' = 's3cret",
        "[upstreams.web]\nenv = {\nA = s3cret\n}",
        "[upstreams.web]\ncommand = 'server --key ${TOKEN}'",
        "[upstreams.web]\ntoken = 's3cret'",
        "[upstreams.web]\nbearer: s3cret",
        "[upstreams.web]\n'url' = 'https://ada:s3cret@example.com'",
        "[upstreams.web.'env']\nA = s3cret",
    ] {
        let error = Site::new(toml, PERMIT_ALL).load().err().unwrap();
        assert!(error.line.is_some() && !format!("{error} {error:?}").contains("s3cret"), "{toml}: {error}");
    }
}

#[test]
fn a_line_that_holds_no_credential_is_shown() {
    for line in [
        "args.url = { role = 'traget' }",
        "args.key = { kind = 'url', role = 'traget' }",
        "result = { keep = ['env', 'url'], shape = 'jsno' }",
    ] {
        let error =
            Site::new(&format!("[upstreams.app.tools.fetch]\n{line}"), PERMIT_ALL).load().err().unwrap();
        assert_eq!(error.line, Some((5, line.into())));
    }
}

#[tokio::test]
async fn a_bad_reload_changes_nothing() {
    let rig = Rig::new(EFFECTS, Tools::effects()).await;
    let task = rig.granted("send", 2).await;
    // The first mistake shows in the file alone, and the second only against the upstream.
    for toml in [EFFECTS.replace("tier", "teir"), EFFECTS.replace("args.id", "args.di")] {
        rig.site.configure(&toml, "");
        assert!(rig.reload().await.is_err());
        assert_eq!(task.call("send", json!({ "body": "x" })).await.code(), RAN);
    }
    rig.site.configure(EFFECTS, "");
    rig.reload().await.unwrap();
    assert_eq!(task.call("send", "{}").await.code(), "not_permitted");
}
