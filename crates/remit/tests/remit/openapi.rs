//! `remit openapi`.

use crate::harness::*;

const DESCRIPTION: &str = "
openapi: 3.1.0
servers: [{ url: 'https://notes.example/v1' }]
paths:
  /notes/{id}:
    get: { operationId: getNote, summary: \"Read \\e[2J\\u202E a note\" }
    delete: { operationId: deleteNote }
";

#[tokio::test]
async fn openapi_prints_a_configuration_that_check_accepts() {
    let site = Site::new().await;
    site.write("notes.yaml", DESCRIPTION);
    site.write("policy.cedar", "permit (principal, action, resource);");
    let printed = site.remit("openapi notes.yaml --name notes --exclude deleteNote").await.success();
    assert_has(&printed, "[upstreams.notes.tools.getNote]\ntier = 0\nargs.id = { role = \"target\" }");
    assert!(!printed.contains(['\u{1b}', '\u{202e}']), "{printed}");
    site.write("remit.toml", &printed);
    assert_has(&site.remit("check").await.success(), "Upstreams: 1. Contracts: 1.");
    site.remit("openapi notes.yaml --operation getNots").await.fails_with("did you mean `getNote`?");
}
