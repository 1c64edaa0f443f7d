//! What a call asks for, and what it must get.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::{
    check::{check_records, check_text},
    records::{IN_EACH_RECORD, Records, Search},
    text::{Payload, Text, read, read_all, scatter},
    wire::Message,
};

/// A number follows.
pub const READ_TOOL: &str = "get_ticket_";
pub const EFFECT_TOOL: &str = "send_note";

pub struct Data {
    pub texts: Vec<Text>,
    pub records: Records,
}

impl Data {
    /// The project's own docs, source and JSON files, and then `files` as `file1`, `file2` and so on.
    pub fn load(files: &[PathBuf]) -> Result<Self> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let prose = read_all(&[root.join("docs")], "md")?;
        let json = read_all(&[root.join("openapi.json"), root.join("remit.schema.json")], "json")?;
        let mut texts = vec![
            Text::new("prose", &prose)?,
            Text::new("source", &read_all(&[root.join("crates")], "rs")?)?,
            Text::new("json", &json)?,
        ];
        for (number, file) in (1..).zip(files) {
            texts.push(Text::new(&format!("file{number}"), &read(file)?)?);
        }
        Ok(Self { texts, records: Records::new(&prose)? })
    }

    pub fn text(&self, name: &str) -> Result<&Text> {
        self.texts.iter().find(|text| text.name == name).with_context(|| format!("there is no text {name:?}"))
    }
}

#[derive(Clone, Copy)]
pub enum Work {
    /// The calls are spread over `tools` tools.
    Read {
        text: &'static Text,
        bytes: usize,
        tools: usize,
    },
    Search(&'static Records, Search),
    Effect,
}

impl Work {
    /// The tool and its arguments.
    pub fn request(self, ticket: u64) -> (String, String) {
        match self {
            Self::Read { text, bytes, tools } => (
                format!("{READ_TOOL}{}", scatter(ticket, tools)),
                format!(r#"{{"id":"{}-{bytes}-{ticket}"}}"#, text.name),
            ),
            Self::Search(_, search) => (search.tool().into(), format!(r#"{{"id":"Q-{ticket}"}}"#)),
            Self::Effect => (
                EFFECT_TOOL.into(),
                format!(
                    r#"{{"id":"T-{ticket}","to":"ann@acme.example","text":"The replacement part has left the warehouse."}}"#
                ),
            ),
        }
    }

    pub fn check(self, reply: &Message, ticket: u64, filtered: bool) -> Result<()> {
        match self {
            Self::Read { text, bytes, .. } => check_text(reply, ticket, &text.payload(ticket, bytes)?),
            Self::Search(records, search) => {
                let list = |escaped| records.list(ticket, escaped, filtered.then_some(search));
                check_records(reply, ticket, [&list(false), &list(true)], IN_EACH_RECORD)
            }
            Self::Effect => check_text(reply, ticket, &receipt(ticket)),
        }
    }
}

/// The result of an effect.
pub fn receipt(ticket: u64) -> Payload<'static> {
    Payload { heading: format!("Ticket {ticket}: "), text: "sent", escaped: "sent" }
}
