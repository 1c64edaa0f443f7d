//! The log, on standard error.

use std::fmt::Debug;
use std::io::{self, Write};

use remit_json::Object;
use remit_scrub::{Masking, Scrubber};
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub fn to_stderr(level: Level, format: Format) {
    // Libraries' own messages could quote queries and addresses, so only Remit's are written.
    let only_ours = Targets::new().with_target("remit", LevelFilter::from_level(level));
    let lines = match format {
        Format::Text => tracing_subscriber::fmt::layer().with_writer(|| Scrubbed).with_target(false).boxed(),
        Format::Json => JsonLines.boxed(),
    };
    tracing_subscriber::registry().with(lines).with(only_ours).init();
}

/// The formatter hands over each message whole, so no secret is split between two writes.
struct Scrubbed;

impl Write for Scrubbed {
    fn write(&mut self, message: &[u8]) -> io::Result<usize> {
        io::stderr().write_all(&Scrubber::of_process().bytes(message, Masking::ALL))?;
        Ok(message.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

/// Masks each value before it is quoted, so that no mask can break a line's syntax.
struct JsonLines;

struct Fields(Object);

impl<S: Subscriber> Layer<S> for JsonLines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let level = event.metadata().level().as_str().to_lowercase();
        let mut fields =
            Fields(Object::new().with("time", jiff::Timestamp::now().to_string()).with("level", level));
        event.record(&mut fields);
        let line = remit_gateway::visible_json(&format!("{}\n", fields.0));
        let _ = io::stderr().write_all(line.as_bytes());
    }
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.set(field.name(), Scrubber::of_process().text(value, Masking::ALL).into_owned());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}
