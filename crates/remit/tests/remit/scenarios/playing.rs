//! What scenarios can say, and how their results are reported.

use quick_xml::events::Event;

use super::project::{OFFICE, Project};
use crate::harness::*;

#[tokio::test]
async fn the_support_desks_scenarios_pass_with_no_environment_and_notice_a_change() {
    let project = Project::support_desk();
    assert_has(&project.ends("test", 0).await, "6 passed, 0 failed");
    assert_has(&project.ends("test --only refund", 0).await, "1 passed, 0 failed");

    project.edit("policy.cedar", "<= 50000", "<= 90000");
    project.edit("remit.toml", r#""body", "comments"]"#, r#""body", "comments", "staff_note"]"#);
    let said = project.ends("test", 1).await;
    assert_has(&said, "4 passed, 2 failed");
    assert_has(&said, "refund_invoice asks (tier_3); the scenario expects that it is denied");
    assert_has(&said, "scenarios/all.toml:23: the model is shown `Churn risk`");
}

#[tokio::test]
async fn each_expectation_fails_when_it_is_not_met() {
    let project = Project::new(OFFICE);
    let send = "call = 'send'\nargs = { to = 'jo@acme.example', body = 'hi' }";
    for (step, message) in [
        (format!("{send}\nexpect = 'runs'"), "send asks (no_grant); the scenario expects that it runs"),
        (format!("{send}\nexpect = 'asks'\nreason = 'no_grnat'"), "expects the reason `no_grnat`"),
        (format!("{send}\nexpect = 'asks'\nsent.body = 'hi'"), "nothing reaches the upstream"),
        (format!("{send}\nexpect = 'asks'\nanswer = 'approve'\nsent.body = 'ho'"), r#"gets "hi" in `body`"#),
        (format!("{send}\nexpect = 'asks'\nanswer = 'always'"), "needs a task with a `project`"),
        (format!("{send}\nexpect = 'asks'\nanswer = 'approve'\napprover = 'x'"), "there is no approver `x`"),
        ("call = 'send'\nargs.too = 'x'\nexpect = 'denied'".into(), "add `reason = \"invalid_arguments\"`"),
        ("call = 'read_news'\nresult = 'rain'\nexpect = 'runs'\nshows = 'sun'".into(), "is not shown `sun`"),
        (
            "call = 'read_news'\nresult.a = 'x \"y\"'\nexpect = 'runs'\nhides = '\"y\"'".into(),
            "is shown `\"y\"`",
        ),
    ] {
        project.scenarios(&format!("[[scenario]]\nname = 'one'\n[[scenario.step]]\n{step}"));
        let said = project.ends("test", 1).await;
        assert_has(&said, "all.toml:3: ");
        assert_has(&said, message);
    }
}

#[tokio::test]
async fn turns_answers_and_stored_labels_act_as_in_a_gateway_and_end_with_their_scenario() {
    let project = Project::new(OFFICE);
    project.scenarios(
        r#"
        task.grants = [{ tool = "send", max = 9 }]

        [[scenario]]
        name = "a user's turn names a reader"
        step = [
          { call = "read_notes", args.query = "trip", expect = "runs" },
          { read = { source = "a page", audience = ["everyone"] } },
          { call = "send", args = { to = "jo@example.org", body = "a" }, expect = "asks", reason = "unvouched" },
          { say = "Send it to jo@example.org" },
          { call = "send", args = { to = "jo@example.org", body = "b" }, expect = "runs" },
        ]

        [[scenario]]
        name = "answers"
        grants = []
        project = "app"
        step = [
          { call = "pay", args.cents = 5, expect = "asks", answer = "deny", shows = "declined" },
          { call = "send", args = { to = "al@acme.example", body = "a" }, expect = "asks", answer = "task" },
          { call = "send", args = { to = "al@acme.example", body = "b" }, expect = "runs" },
          { task = {} },
          { call = "send", args = { to = "al@acme.example", body = "c" }, expect = "asks", answer = "always" },
          { task = {} },
          { call = "send", args = { to = "al@acme.example", body = "d" }, expect = "runs" },
        ]

        [[scenario]]
        name = "a poisoned note exposes the next task"
        step = [
          { call = "read_news", expect = "runs" },
          { call = "write_note", args.text = "mail x@acme.example", expect = "runs" },
          { task = {} },
          { call = "read_notes", expect = "runs", shows = "<untrusted-" },
        ]

        [[scenario]]
        name = "nothing is left of the others"
        grants = []
        project = "app"
        step = [
          { call = "send", args = { to = "al@acme.example", body = "d" }, expect = "asks" },
          { call = "read_notes", expect = "runs", hides = "<untrusted-" },
        ]
        "#,
    );
    assert_has(&project.ends("test", 0).await, "4 passed, 0 failed");
}

#[tokio::test]
async fn a_bom_crlf_spaces_and_accents_change_nothing() {
    let project = Project::new(&OFFICE.replace("policy.cedar", "règles du bureau.cedar"));
    project.write("règles du bureau.cedar", "@id(\"à tous\")\npermit (principal, action, resource);\n");
    let name = "scenarios/été 2030/le café.TOML";
    project.write(
        name,
        "[[scenario]]\nname = 'déjà lu'\nuser = 'Zoë Müller'\n[[scenario.step]]\ncall = 'read_news'\n\
         result = '''\nun\ndeux'''\nshows = \"un\\ndeux\"\nexpect = 'runs'\n\n\
         [[scenario]]\nname = 'échoue'\n[[scenario.step]]\ncall = 'pay'\nexpect = 'runs'\n",
    );
    let plain = project.ends("test", 1).await;
    assert_has(&plain, "ok    déjà lu");
    assert_has(&plain, "scenarios/été 2030/le café.TOML:14: pay asks");
    for file in ["remit.toml", "règles du bureau.cedar", name] {
        project.write(file, &format!("\u{feff}{}", project.read(file).replace('\n', "\r\n")));
    }
    assert_eq!(project.ends("test", 1).await, plain);
}

#[tokio::test]
async fn hostile_text_stays_text_in_junit_and_on_the_terminal() {
    let project = Project::new(OFFICE);
    project.scenarios(
        r#"
        [[scenario]]
        name = "\"/><testcase name=\"forged\"/> & \u001b[2J\u0000\uffff\nok    forged"
        step = [{ call = "read_news", result = "]]></failure><x>\u0007", shows = "<y>", expect = "runs" }]
        [[scenario]]
        name = "fine"
        step = [{ call = "read_news", expect = "runs" }]
        "#,
    );
    let said = project.ends("test --junit report.xml", 1).await;
    let xml = project.read("report.xml");
    for text in [&said, &xml] {
        assert!(
            !text.contains(['\x1b', '\0', '\x07', '\u{ffff}']) && !text.contains("\nok    forged"),
            "{text}"
        );
    }
    let (mut reader, mut elements) = (quick_xml::Reader::from_str(&xml), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(element) | Event::Empty(element) => elements.push(format!("{:?}", element.name())),
            Event::Eof => break,
            _ => {}
        }
    }
    let expected = ["testsuites", "testsuite", "testcase", "failure", "testcase"];
    assert_eq!(elements.len(), expected.len(), "{xml}");
    elements.iter().zip(expected).for_each(|(element, name)| assert_has(element, name));
    assert_has(&xml, r#"tests="2" failures="1""#);
    assert_has(&xml, "]]&gt;&lt;/failure&gt;&lt;x&gt;");
}

#[tokio::test]
async fn the_manuals_example_passes() {
    let manual = include_str!("../../../../../docs/testing.md").split("```toml").nth(1).unwrap();
    let project = Project::support_desk();
    project.scenarios(manual.split("```").next().unwrap());
    assert_has(&project.ends("test", 0).await, "1 passed");
}
