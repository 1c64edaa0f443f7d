//! Guessing whom to tell about a message that could not be parsed.
//!
//! On a shared pipe, a refusal with no id leaves one caller hanging or fails them all. The id is
//! nearly always at one end of the message, so both ends are kept. A guess only ever addresses an
//! error: nothing is forwarded or allowed because of it.

use remit_json::{Json, Limits};

use super::Id;

const EDGE: usize = 128;

/// The first and last bytes of a message, padded with spaces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edges {
    head: [u8; EDGE],
    tail: [u8; EDGE],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    /// A request or a notification.
    Request,
    Response,
    /// A banner, a log line or anything else that was never meant as a message.
    Junk,
}

impl Edges {
    pub(super) fn of(bytes: &[u8]) -> Self {
        let mut edges = Self { head: [b' '; EDGE], tail: [b' '; EDGE] };
        edges.head.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = *byte);
        edges.extend(bytes);
        edges
    }

    pub(super) fn extend(&mut self, bytes: &[u8]) {
        self.tail.rotate_left(bytes.len().min(EDGE));
        self.tail.iter_mut().rev().zip(bytes.iter().rev()).for_each(|(slot, byte)| *slot = *byte);
    }

    pub(super) fn without_tail(&self) -> Self {
        Self { head: self.head, tail: [b' '; EDGE] }
    }

    pub(super) fn id(&self) -> Option<Id> {
        let members = self.outer_members()?;
        let value = members.split_once("\"id\"")?.1.trim_start().strip_prefix(':')?.split_once(',')?.0;
        Id::read(Json::parse(value, Limits::default()).ok()?.node())
    }

    pub(super) fn likeness(&self) -> Likeness {
        let head = String::from_utf8_lossy(&self.head);
        let Some(members) = self.outer_members() else {
            let batch =
                head.trim_start().strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{'));
            return if batch && head.contains("\"jsonrpc\"") { Likeness::Response } else { Likeness::Junk };
        };
        if members.contains("\"method\"") || members.contains("\"params\"") {
            Likeness::Request
        } else if members.contains("\"jsonrpc\"") || head.contains("\"result\"") {
            Likeness::Response
        } else {
            Likeness::Junk
        }
    }

    /// The text of an object before its first nested value and after its last. A member that is
    /// known to be whole ends in a comma.
    fn outer_members(&self) -> Option<String> {
        let (head, tail) = (String::from_utf8_lossy(&self.head), String::from_utf8_lossy(&self.tail));
        let first = head.trim_start().strip_prefix('{')?.split(['{', '[']).next()?;
        let last = tail.trim_end().strip_suffix('}').and_then(|rest| rest.rsplit(['}', ']']).next());
        Some(format!("{}, {first}", last.unwrap_or_default()))
    }
}
