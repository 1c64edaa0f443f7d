use base64::Engine;
use remit_scrub::{Certainty, FORMATS, Masking, checksum};

use crate::support::{Generator, assert_masked, quoted, scrubber, shown};

#[test]
fn every_format_is_masked_whole() {
    let (scrubber, mut generator) = (scrubber(), Generator::new());
    assert!(FORMATS.len() >= 100);
    for format in FORMATS {
        for context in ["§", "a\n§\nb", "use '§', then", "https://host/?a=§&b", "“§”"] {
            let token = format!("{}{}", format.prefix, generator.like(format.body));
            assert_masked(&scrubber, context, &token, format.name, Masking::SECRETS);
        }
    }
}

#[test]
fn a_checksum_tells_a_real_token_from_an_invented_one() {
    assert_eq!(checksum(b"123456789"), "3jZRME", "CRC-32's check value, cbf43926");
    let random = Generator::new().like("[A-Za-z0-9]{30}");
    let certainty = |body: String| scrubber().find(format!("ghp_{body}"), Masking::SECRETS)[0].certainty;
    assert_eq!(certainty(format!("{random}{}", checksum(random.as_bytes()))), Certainty::Checked);
    assert_eq!(certainty(format!("{random}zQzQzQ")), Certainty::Shaped);
    assert_eq!(certainty("a".repeat(36)), Certainty::Guessed);
}

#[test]
fn labelled_secrets_are_masked() {
    let value = Generator::new().like("([A-Z][a-z][0-9]){8}");
    for (context, kind) in [
        ("Authorization: Bearer §\r\nHost: a", "authorization"),
        (r#"{"authorization": ["token §"]}"#, "authorization"),
        ("sent bearer § and got 401", "authorization"),
        ("Cookie: theme=dark; sid=§; lang=en", "cookie"),
        ("set-cookie: sid=§; Path=/; HttpOnly", "cookie"),
        ("postgres://app:§@db.internal:5432/shop", "password"),
        ("redis://:§@cache", "password"),
        ("Server=db;User Id=sa;Password=§;Encrypt=true", "password"),
        ("host=db password=§ dbname=shop", "password"),
        ("db:\n  password: §\n", "password"),
        ("AccountName=a;AccountKey=§;", "credential"),
        ("aws_secret_access_key = §", "credential"),
        (r#"{"access_token":"§","token_type":"bearer"}"#, "credential"),
        ("X-Api-Key: §", "credential"),
        ("/v1?api_key=§&page=2", "credential"),
    ] {
        assert_masked(&scrubber(), context, &value, kind, Masking::SECRETS);
    }
    let basic = base64::prelude::BASE64_STANDARD.encode("ann:opensesame");
    assert_masked(&scrubber(), "Authorization: Basic §", &basic, "authorization", Masking::SECRETS);
    assert_masked(&scrubber(), "mysql://app:§@db/shop", "p@ss%2Fw0rd", "password", Masking::SECRETS);
    assert_masked(&scrubber(), "DB_PASSWORD=§\nPORT=80", "Xk9(mQ2[vL7", "password", Masking::SECRETS);
}

#[test]
fn each_label_masks_from_its_documented_length() {
    for (context, shortest, kind) in [
        ("DB_PASSWORD=§", "Zq8r", "password"),
        (r#"{"password": "§"}"#, "Zq8rTv", "password"),
        ("CLIENT_SECRET=§", "Zq8rTv91", "credential"),
        (r#"{"client_secret": "§"}"#, "Zq8rTv91xLm4Hc7d", "credential"),
        ("NPM_TOKEN=§", "Zq8rTv91xLm4Hc7d", "credential"),
    ] {
        assert_masked(&scrubber(), context, shortest, kind, Masking::SECRETS);
        let shorter = context.replace('§', &shortest[1..]);
        assert_eq!(scrubber().text(&shorter, Masking::SECRETS), shorter);
    }
}

#[test]
fn i7_a_committed_env_file_shows_its_names_and_no_secrets() {
    let mut generator = Generator::new();
    let [hex, aws] = ["[0-9a-f]{32}", "[A-Za-z0-9]{19}/[A-Za-z0-9]{20}"].map(|like| generator.like(like));
    let file = |[one, two, three, four]: [&str; 4]| {
        format!(
            "+PORT=80\n+DB_PASSWORD={one}\n+export SMTP_PASS=\"{two}\"\n+CI_TOKEN={three}\n+AWS_SECRET_ACCESS_KEY={four}\n"
        )
    };
    assert_eq!(
        shown(&scrubber(), &quoted(&file(["plainwords", "two words", &hex, &aws])), Masking::SECRETS),
        quoted(&file(["<password>", "<password>", "<credential>", "<credential>"]))
    );
}

#[test]
fn no_line_of_a_private_key_shows_however_it_is_cut_or_quoted() {
    let key = Generator::new().private_key();
    let lines = Vec::from_iter(key.lines());
    for text in [
        key.clone(),
        quoted(&quoted(&key)),
        quoted(&key).replace('/', r"\/"),
        key.replace('\n', "\r\n-"),
        key.replace('\n', "\",\n    \""),
        key.replace('\n', "\nkeys/server.pem:12:"),
        key.replacen(
            '\n',
            "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00112233445566778899AABBCCDDEEFF\n\n",
            1,
        ),
        lines[..4].join("\n"),
        lines[3..].join("\n"),
    ] {
        let shown = shown(&scrubber(), &text, Masking::SECRETS);
        assert_eq!(shown.lines().count(), text.lines().count());
        for line in &lines[1..lines.len() - 1] {
            assert!(!shown.contains(&line[..8]) && !shown.contains(&line[line.len() - 8..]), "{shown}");
        }
    }
}
