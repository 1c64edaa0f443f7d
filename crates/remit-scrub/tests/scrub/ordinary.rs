use std::borrow::Cow;

use base64::Engine;
use proptest::prelude::*;
use remit_scrub::Masking;

use crate::support::{Generator, holding, quoted, seeded};

#[track_caller]
fn assert_passes(text: &str, masking: Masking) {
    for text in [text, &quoted(text)] {
        let shown = holding("correct horse").text(text, masking);
        assert!(matches!(shown, Cow::Borrowed(_)), "{shown}");
    }
}

#[test]
fn f13_ordinary_text_passes_unchanged_and_uncopied() {
    let random = Generator::new().like("[A-Za-z0-9]{40}");
    for text in [
        "The token is refreshed hourly; a bearer token goes in the Authorization header.",
        "let token = lexer.next_token(); password = read_password(); secret: Option<Secret>,",
        "password=args.password, api_key=self.api_key1, token: string",
        "API_KEY=base64.b64decode(\nSECRET=config[name] DB_PASSWORD=getpass()",
        r#"{"password": "The password that you chose", "secret": false, "api_key": null}"#,
        &format!(
            r#"{{"next_page_token":"{random}","nextToken":"{random}","token":"{random}","key":"{random}"}}"#
        ),
        "Authorization: Bearer $TOKEN, Authorization: Bearer <token>, Bearer YOUR_ACCESS_TOKEN",
        "DB_PASSWORD=${DB_PASSWORD}\nAPI_KEY=your-key-here\nSECRET_KEY=\nPWD=/home/ann\nMAX_TOKEN=4096",
        "postgres://user:password@localhost/db https://host:8080?by=a:bcde ssh://git@host:22/a",
        &format!("AKIA{}EXAMPLE ghp_{}", "IOSFODNN7", "x".repeat(36)),
        "task-management-system-for-distributed-teams sk-learn-compatible-estimators",
        "2027-01-04T14:27:20.123456Z 1799072840 1799072840123 1799072840123456 10.200.100.250 lodash@4.17.21",
        r#"{"id":4111111111111111,"order_id":"4111111111111111","x":0.4111111111111111,"y":4111111111111112}"#,
        "if line == \"-----BEGIN PRIVATE KEY-----\" { return parse(rest); }",
    ] {
        assert_passes(text, Masking::ALL);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn f13_hashes_uuids_and_images_pass_unchanged(
        hash in "[0-9a-f]{40}|[0-9a-f]{64}",
        uuid in "[0-9]{8}(-[0-9]{4}){3}-[0-9]{12}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        id in "1[0-9]{8,18}",
        image in prop::collection::vec(any::<u8>(), 600),
    ) {
        let image = base64::prelude::BASE64_STANDARD.encode(image);
        assert_passes(&format!("commit {hash} {uuid} #{id} data:image/png;base64,{image}"), Masking::RESULTS);
    }
}
