//! From a call's arguments to a message, whose envelope holds the very addresses that were decided on.

use base64::prelude::{BASE64_STANDARD, Engine};
use lettre::address::Envelope;
use lettre::message::Mailbox;
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::{Address, Message};
use remit_core::{Kind, Problem};
use remit_json::Node;
use serde_json::{Value, json};

use super::SmtpConfig;

const LONGEST_SUBJECT: usize = 500;

/// What every mail has in common.
pub(super) struct Stationery {
    from: Mailbox,
    max_recipients: usize,
    max_bytes: usize,
}

pub(super) struct Letter {
    to: Address,
    cc: Vec<Address>,
    subject: String,
    body: String,
}

impl Stationery {
    pub fn new(config: &SmtpConfig) -> Result<Self, Problem> {
        let from = config.from.parse().ok().filter(|_| !config.from.contains(char::is_control));
        let unusable = || {
            let problem = Problem::new("the sender is not one mail address");
            problem.fix("write it like `Support <help@example.com>`").under(&[&"from"])
        };
        Ok(Self {
            from: from.ok_or_else(unusable)?,
            max_recipients: config.max_recipients.map_or(10, |limit| limit.get().into()),
            max_bytes: config.max_bytes.map_or(256 << 10, |limit| limit.get() as usize),
        })
    }

    pub fn schema(&self) -> Value {
        json!({
            "type": "object",
            "properties": {
                "to": { "type": "string", "description": "One address." },
                "cc": { "type": "array", "items": { "type": "string" }, "maxItems": self.max_recipients - 1 },
                "subject": { "type": "string", "maxLength": LONGEST_SUBJECT },
                "body": { "type": "string" },
            },
            "required": ["to", "subject", "body"],
            "additionalProperties": false,
        })
    }

    pub fn read(&self, arguments: Node<'_>) -> Result<Letter, String> {
        let text = |name| arguments.get_str(name).ok_or_else(|| format!("Argument `{name}` must be a text"));
        let (to, subject, body) = (recipient(&text("to")?)?, text("subject")?, text("body")?);
        let copied = arguments.get("cc").into_iter().flat_map(Node::items);
        if copied.clone().count() >= self.max_recipients {
            return Err(format!("A mail has at most {} recipients", self.max_recipients));
        }
        let mut cc = Vec::new();
        for item in copied {
            let address = recipient(&item.as_str().unwrap_or_default())?;
            if address != to && !cc.contains(&address) {
                cc.push(address);
            }
        }
        let ends_a_line = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        if subject.contains(ends_a_line) || subject.chars().count() > LONGEST_SUBJECT {
            return Err(format!("The subject must be one line of at most {LONGEST_SUBJECT} characters"));
        }
        if body.len() > self.max_bytes || body.contains('\0') {
            return Err(format!("The body must be at most {} bytes, with no NUL", self.max_bytes));
        }
        // Servers differ on whether a lone CR ends a line, and so on where a message ends.
        let body = body.replace("\r\n", "\n").replace('\r', "\n");
        Ok(Letter { to, cc, subject: subject.into_owned(), body })
    }

    /// A repeat of an operation has the same `Message-ID`, by which a mailbox can drop it.
    pub fn write(&self, letter: Letter, operation: Option<&str>) -> Result<Message, String> {
        let Letter { to, cc, subject, body } = letter;
        // Hashed, since the recipient has no business with Remit's own ids.
        let id = operation.map_or_else(
            || format!("{:032x}", rand::random::<u128>()),
            |operation| remit_core::digest(&[b"message-id", operation.as_bytes()]),
        );
        let unwritable = |_| "The mail cannot be put together".to_owned();
        let recipients = [&to].into_iter().chain(&cc).cloned().collect();
        let message = Message::builder()
            .envelope(Envelope::new(Some(self.from.email.clone()), recipients).map_err(unwritable)?)
            .message_id(Some(format!("<{id:.32}@{}>", self.from.email.domain())))
            .from(self.from.clone())
            .to(to.into())
            .raw_header(subject_header(subject))
            .header(ContentType::TEXT_PLAIN);
        cc.into_iter().fold(message, |message, copy| message.cc(copy.into())).body(body).map_err(unwritable)
    }
}

/// A mail reader decodes `=?…?=`, and would show what no check or approver saw. lettre leaves such text
/// as it is, so here it is encoded once more.
fn subject_header(subject: String) -> HeaderValue {
    // Ten characters of four bytes each still fit the 75 that RFC 2047 allows a word.
    const PER_WORD: usize = 10;
    let name = HeaderName::new_from_ascii_str("Subject");
    if !subject.contains("=?") {
        return HeaderValue::new(name, subject);
    }
    let word = |part: &[char]| format!("=?utf-8?b?{}?=", BASE64_STANDARD.encode(String::from_iter(part)));
    let words: Vec<_> = Vec::from_iter(subject.chars()).chunks(PER_WORD).map(word).collect();
    HeaderValue::dangerous_new_pre_encoded(name, subject, words.join("\r\n "))
}

/// In the normal form of the `email` kind, which is the form that the decision saw.
fn recipient(text: &str) -> Result<Address, String> {
    let expected = || format!("Each recipient must be {}", Kind::Email.expected());
    let normal = Kind::Email.normalize(text).map_err(|_| expected())?;
    let (local, domain) = normal.rsplit_once('@').ok_or_else(expected)?;
    // Some relays deliver `a%elsewhere@here` or `elsewhere!a@here` elsewhere, and some decode `=?…?=`.
    if local.contains(['%', '!']) || local.contains("=?") {
        return Err("A recipient cannot have `%`, `!` or `=?` before its `@`".into());
    }
    Address::new(local, domain).map_err(|_| expected())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn p7_a_recipient_is_the_cores_normal_form_or_refused(text in r#"[aB.+é<>,"% ]{1,4}@[aBü。.]{1,4}\.example"#) {
            if let Ok(address) = recipient(&text) {
                prop_assert_eq!(Ok(address.to_string()), Kind::Email.normalize(&text));
            }
        }

        #[test]
        fn no_text_adds_a_header_or_a_stray_line_end(subject in r"[aé:=? ]{0,200}", body in r"[aé.:\r\n ]{0,200}") {
            let stationery = Stationery { from: "a@b.example".parse().unwrap(), max_recipients: 1, max_bytes: 999 };
            let arguments = json!({ "to": "c@d.example", "subject": subject, "body": body });
            let letter = stationery.read(remit_json::Json::from_serialize(&arguments).unwrap().node()).unwrap();
            let written = String::from_utf8(stationery.write(letter, None).unwrap().formatted()).unwrap();
            prop_assert!(!written.replace("\r\n", "").contains(['\r', '\n']));
            let headers = written.split_once("\r\n\r\n").unwrap().0.lines().filter(|line| !line.starts_with(' '));
            let mut names: Vec<_> = headers.map(|line| line.split_once(':').unwrap().0).collect();
            names.retain(|name| !name.starts_with("Content-") && *name != "MIME-Version");
            names.sort_unstable();
            prop_assert_eq!(names, ["Date", "From", "Message-ID", "Subject", "To"]);
        }
    }
}
