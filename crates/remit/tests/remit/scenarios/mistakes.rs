//! Files that cannot be tested.

use super::project::{OFFICE, Project};
use crate::harness::*;

#[tokio::test]
async fn a_misspelling_is_an_error_with_its_file_and_line() {
    let project = Project::support_desk();
    let good = project.read("scenarios/all.toml");
    for (from, to, fix) in [
        (r#"call = "get_invoice""#, r#"call = "get_invoise""#, "did you mean `get_invoice`?"),
        (r#"expect = "asks""#, r#"expect = "ask""#, "did you mean `asks`?"),
        (r#"hides = "globex""#, r#"hide = "globex""#, "did you mean `hides`?"),
        (r#"tool = "send_email""#, r#"tool = "send_mail""#, "did you mean `send_email`?"),
        ("[records.invoice]", "[records.invoices]", "did you mean `invoice`?"),
        ("[task]", "[tasks]", "did you mean `task`?"),
        (r#"request = "#, r#"requets = "#, "did you mean `request`?"),
        (r#"answer = "approve""#, r#"answer = "aprove""#, "did you mean `approve`?"),
        (r#"reason = "granted""#, r#"answer = "deny""#, "set `expect = \"asks\"`"),
        (r#"hides = "globex""#, r#"hides = """#, "a text that is not empty"),
    ] {
        let line = good[..good.find(from).unwrap()].matches('\n').count() + 1;
        project.scenarios(&good.replacen(from, to, 1));
        let said = project.ends("test", 2).await;
        assert_has(&said, &format!("scenarios/all.toml:{line}:"));
        assert_has(&said, fix);
    }
}

#[tokio::test]
async fn a_run_that_tests_nothing_fails() {
    let project = Project::new(OFFICE);
    assert_has(&project.ends("test", 2).await, "there is no scenario to run");
    assert_has(&project.ends("test nowhere.toml", 2).await, "cannot read nowhere.toml");
    for (text, message) in [
        ("", "there is no scenario to run"),
        ("[[scenario]]\nname = 'a'", "this scenario makes no call"),
        ("[[scenario]]\nstep = [{ call = 'pay', expect = 'asks' }]", "missing field `name`"),
        ("[[scenario]]\nname = 'a'\nstep = [{ call = 'pay' }]", "this call expects nothing"),
        ("[[scenario]]\nname = 'a'\nstep = [{ say = 'x', expect = 'runs' }]", "`expect` goes with a call"),
    ] {
        project.scenarios(text);
        assert_has(&project.ends("test", 2).await, message);
    }
    project.scenarios("[[scenario]]\nname = 'a'\nstep = [{ call = 'pay', expect = 'asks' }]");
    project.ends("test", 0).await;
    assert_has(&project.ends("test --only b --junit report.xml", 2).await, "there is no scenario to run");
    assert_has(&project.read("report.xml"), r#"tests="1" failures="1""#);
}
