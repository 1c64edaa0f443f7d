//! Results as JUnit XML.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use remit_gateway::scenario::{Case, CaseStatus};

use super::text::printable;

type Xml = Writer<Vec<u8>>;

pub fn report(cases: &[Case]) -> io::Result<Vec<u8>> {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    with_totals(&mut xml, "testsuites", "remit test", cases, |xml| {
        cases.chunk_by(|one, next| one.group == next.group).try_for_each(|group| {
            let name = group.first().map_or("", |case| &case.group);
            with_totals(xml, "testsuite", name, group, |xml| group.iter().try_for_each(|it| case(xml, it)))
        })
    })?;
    Ok([xml.into_inner(), b"\n".to_vec()].concat())
}

fn with_totals(
    xml: &mut Xml,
    element: &str,
    name: &str,
    cases: &[Case],
    inner: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    let count =
        |is: fn(&CaseStatus) -> bool| cases.iter().filter(|case| is(&case.status)).count().to_string();
    let attributes = [
        ("name", text(name)),
        ("tests", cases.len().to_string()),
        ("failures", count(|status| matches!(status, CaseStatus::Failed(_)))),
        ("skipped", count(|status| matches!(status, CaseStatus::Skipped(_)))),
        ("time", format!("{:.3}", cases.iter().map(|case| case.took.as_secs_f64()).sum::<f64>())),
    ];
    let attributes = attributes.iter().map(|(key, value)| (*key, value.as_str()));
    xml.create_element(element).with_attributes(attributes).write_inner_content(inner).map(drop)
}

fn case(xml: &mut Xml, case: &Case) -> io::Result<()> {
    let (name, group, time) =
        (text(&case.name), text(&case.group), format!("{:.3}", case.took.as_secs_f64()));
    let element = xml.create_element("testcase").with_attributes([
        ("name", &*name),
        ("classname", &group),
        ("time", &time),
    ]);
    let (kind, why) = match &case.status {
        CaseStatus::Passed => return element.write_empty().map(drop),
        CaseStatus::Failed(why) => ("failure", why),
        CaseStatus::Skipped(why) => ("skipped", why),
    };
    let lines = Vec::from_iter(why.lines().map(text));
    let inner = |xml: &mut Xml| {
        let message = ("message", lines.first().map_or("", String::as_str));
        xml.create_element(kind)
            .with_attribute(message)
            .write_text_content(BytesText::new(&lines.join("\n")))
            .map(drop)
    };
    element.write_inner_content(inner).map(drop)
}

/// XML has no way to write a control character or these two, even escaped.
fn text(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
