//! `remit init`, in a temporary home with an empty environment.

mod again;
mod agents;
mod contracts;
mod files;
mod machine;
mod secrets;
mod servers;
mod undoing;

use self::machine::*;
use crate::harness::{Value, assert_has, json, with};

const NOTES_TOOLS: [&str; 3] = ["search_notes", "share_note", "wipe"];

/// A machine on which Claude Code has these servers for every folder.
fn with_servers(servers: impl FnOnce(&Machine) -> Value) -> Machine {
    let machine = Machine::new();
    machine.write(
        "~/.claude.json",
        format!("{:#}", json!({ "numStartups": 7, "mcpServers": servers(&machine) })),
    );
    machine
}

fn with_notes() -> Machine {
    with_servers(|machine| json!({ "notes": machine.notes("notes", &[]) }))
}

/// The names of the MCP servers in the configuration that an entry starts.
fn upstreams(machine: &Machine, entry: &Value) -> Vec<String> {
    let config = machine.settings(config_of(entry));
    names(&config["upstreams"]).into_iter().filter(|name| *name != "web").map(str::to_owned).collect()
}

fn in_toml(value: Value) -> String {
    toml::to_string(&value).unwrap()
}
