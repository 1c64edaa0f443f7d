//! The files as editors save them, and the schema and manual that describe them.

use remit_gateway::{Config, LOCK_FILE};
use serde_json::Value;

use crate::harness::{EFFECTS, PERMIT_ALL, RAN, Rig, Site, Tools};

const SCHEMA: &str = include_str!("../../../../remit.schema.json");
const FILES: [&str; 3] = ["remit.toml", "policy.cedar", LOCK_FILE];

/// All three files, in a folder whose name has spaces and accents.
async fn locked_site() -> Site {
    let policy =
        format!("// Règles\n{PERMIT_ALL}\n\nforbid (principal,\n action == Action::\"delete\", resource);\n");
    let rig = Rig::with_policy(EFFECTS, &policy, Tools::effects()).await;
    rig.site.write(LOCK_FILE, rig.gateway.review().lock_file().await.unwrap());
    rig.gateway.shutdown().await.unwrap();
    rig.site
}

#[tokio::test]
async fn a_byte_order_mark_and_crlf_change_nothing() {
    let site = locked_site().await;
    for file in FILES {
        site.write(file, format!("\u{feff}{}", site.read(file).replace('\n', "\r\n")));
    }
    let rig = site.start(&Tools::effects()).await.unwrap();
    let task = rig.granted("send", 1).await;
    assert_eq!(task.call("send", "{}").await.code(), RAN);
    assert_eq!(rig.record(&task.call("delete", "{}").await).await.rules, ["line 4"]);

    site.write("remit.toml", site.read("remit.toml").replace("tier = 3", "teir = 3"));
    assert_eq!(site.load().err().unwrap().line, Some((11, "teir = 3".into())));
}

#[tokio::test]
async fn a_file_in_another_encoding_is_refused_with_the_cause() {
    let site = locked_site().await;
    for file in FILES {
        let text = site.read(file);
        site.write(
            file,
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        );
        let error = site.load().err().unwrap().to_string();
        assert!(error.contains(file) && error.contains("saved as UTF-8"), "{error}");
        site.write(file, text);
    }
}

#[test]
fn lines_that_end_in_cr_alone_are_refused_with_the_cause() {
    let site = Site::new(EFFECTS, PERMIT_ALL);
    site.write("remit.toml", site.read("remit.toml").replace('\n', "\r"));
    assert_eq!(site.load().err().unwrap().message, "its lines end in CR alone");
}

#[tokio::test]
async fn an_emptied_lock_file_is_not_taken_for_none() {
    let site = locked_site().await;
    site.write(LOCK_FILE, "");
    assert!(site.load().err().unwrap().file.ends_with(LOCK_FILE));
}

#[test]
fn the_shipped_schema_is_current() {
    assert!(SCHEMA == Config::json_schema(), "run `remit schema config > remit.schema.json`");
}

/// A page's code blocks in one language.
fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language))
}

/// The examples on each page add up to one configuration and one policy.
#[test]
fn the_examples_in_the_manual_load_and_fit_the_schema() {
    let schema = jsonschema::validator_for(&serde_json::from_str(SCHEMA).unwrap()).unwrap();
    for page in [
        include_str!("../../../../docs/configuration.md"),
        include_str!("../../../../docs/contracts.md"),
        include_str!("../../../../docs/policy.md"),
        include_str!("../../../../docs/files.md"),
    ] {
        let (toml, policy): (String, String) =
            (blocks(page, "toml").collect(), blocks(page, "cedar").collect());
        let config = Config::from_text(&toml, &policy, &|name| Some(name.to_owned()));
        config.unwrap_or_else(|error| panic!("{error}")).keys().unwrap();
        schema.validate(&toml::from_str::<Value>(&toml).unwrap()).unwrap();
    }
}

#[test]
fn the_manual_names_every_key() {
    let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs")).unwrap();
    let pages = pages.map(|page| page.unwrap().path()).filter(|path| path.extension().unwrap() == "md");
    let manual = String::from_iter(pages.map(|page| std::fs::read_to_string(page).unwrap()));
    let schema = serde_json::from_str::<Value>(SCHEMA).unwrap();
    let tables = schema["definitions"].as_object().unwrap().values().chain([&schema]);
    let keys = tables.filter_map(|table| table["properties"].as_object()).flat_map(|table| table.keys());
    let named = |key: &&String| {
        [format!("`{key}`"), format!("[{key}"), format!(".{key}`")].iter().any(|form| manual.contains(form))
    };
    assert_eq!(keys.filter(|key| !named(key)).collect::<Vec<_>>(), [""; 0]);
}
