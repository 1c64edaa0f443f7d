//! Server-sent events, as the HTML standard defines them. Only `message` events carry MCP.

use super::frame::Collector;
use super::{Decoder, Frame};

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Longer than any field name or event type that matters, so that one cut short matches none.
const WORD: usize = 16;

pub struct SseDecoder {
    data: Collector,
    has_data: bool,
    event_type: Vec<u8>,
    field_name: Vec<u8>,
    place: Place,
    first_line: bool,
    after_carriage_return: bool,
}

#[derive(Clone, Copy)]
enum Place {
    Name,
    /// Just past the colon, where one space is skipped.
    Gap(Field),
    Value(Field),
}

#[derive(Clone, Copy)]
enum Field {
    Data,
    Event,
    Ignored,
}

impl SseDecoder {
    pub fn new(limit: usize) -> Self {
        Self {
            data: Collector::new(limit, 0),
            has_data: false,
            event_type: Vec::new(),
            field_name: Vec::new(),
            place: Place::Name,
            first_line: true,
            after_carriage_return: false,
        }
    }

    /// Consumes some of `input`, which is not empty.
    fn step(&mut self, input: &mut &[u8]) -> Option<Frame> {
        let first = *input.first()?;
        let after_carriage_return = std::mem::replace(&mut self.after_carriage_return, first == b'\r');
        if matches!(first, b'\r' | b'\n') {
            input.split_off_first();
            return if after_carriage_return && first == b'\n' { None } else { self.end_line() };
        }
        match self.place {
            Place::Name => {
                input.split_off_first();
                if first == b':' {
                    return self.begin_field();
                }
                extend_word(&mut self.field_name, &[first]);
                if self.first_line && self.field_name == BYTE_ORDER_MARK {
                    self.field_name.clear();
                    self.first_line = false;
                }
            }
            Place::Gap(field) => {
                *input = input.strip_prefix(b" ").unwrap_or(input);
                self.place = Place::Value(field);
            }
            Place::Value(field) => {
                let piece;
                (piece, *input) = input.split_at(memchr::memchr2(b'\r', b'\n', input).unwrap_or(input.len()));
                match field {
                    Field::Data => return self.data.push(piece),
                    Field::Event => extend_word(&mut self.event_type, piece),
                    Field::Ignored => {}
                }
            }
        }
        None
    }

    fn begin_field(&mut self) -> Option<Frame> {
        let field = match self.field_name.as_slice() {
            b"data" => Field::Data,
            b"event" => Field::Event,
            _ => Field::Ignored,
        };
        self.place = Place::Gap(field);
        match field {
            Field::Data if self.has_data => return self.data.push(b"\n"),
            Field::Data => self.has_data = true,
            Field::Event => self.event_type.clear(),
            Field::Ignored => {}
        }
        None
    }

    fn end_line(&mut self) -> Option<Frame> {
        let frame = match self.place {
            Place::Name if self.field_name.is_empty() => self.end_event(),
            Place::Name => self.begin_field(),
            Place::Gap(_) | Place::Value(_) => None,
        };
        self.field_name.clear();
        self.place = Place::Name;
        self.first_line = false;
        frame
    }

    fn end_event(&mut self) -> Option<Frame> {
        let is_message = matches!(self.event_type.as_slice(), b"" | b"message");
        self.event_type.clear();
        self.has_data = false;
        self.data.take().filter(|_| is_message)
    }
}

impl Decoder for SseDecoder {
    fn decode(&mut self, input: &mut &[u8]) -> Option<Frame> {
        while !input.is_empty() {
            if let Some(frame) = self.step(input) {
                return Some(frame);
            }
        }
        None
    }

    /// The standard discards an unfinished event, in case it was cut short. JSON shows that by itself.
    fn finish(&mut self) -> Option<Frame> {
        self.end_event()
    }
}

fn extend_word(word: &mut Vec<u8>, more: &[u8]) {
    word.extend(more.iter().take(WORD - word.len()));
}
