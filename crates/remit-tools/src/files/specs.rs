//! The file tools as the model and the decision see them.

use remit_core::Problem;
use serde_json::{Value, json};

use crate::ToolSpec;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tool {
    Read,
    List,
    Search,
    Write,
    Edit,
    Move,
    Delete,
    Save,
}

/// An argument's name, whether it is required, its schema and its place in the contract.
type Argument = (&'static str, bool, Value, Value);

impl Tool {
    pub const ALL: [Self; 8] =
        [Self::Read, Self::List, Self::Search, Self::Write, Self::Edit, Self::Move, Self::Delete, Self::Save];

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read_file",
            Self::List => "list_files",
            Self::Search => "search_files",
            Self::Write => "write_file",
            Self::Edit => "edit_file",
            Self::Move => "move_file",
            Self::Delete => "delete_file",
            Self::Save => "save_download",
        }
    }

    fn tier(self) -> u8 {
        match self {
            Self::Read | Self::List | Self::Search => 0,
            Self::Write | Self::Edit | Self::Move | Self::Save => 1,
            Self::Delete => 3,
        }
    }

    pub fn changes(self) -> bool {
        self.tier() > 0
    }

    pub fn spec(self) -> Result<ToolSpec, Problem> {
        let (description, arguments) = self.described();
        let by_name = |pick: fn(&Argument) -> &Value| {
            Value::from_iter(arguments.iter().map(|one| (one.0, pick(one).clone())))
        };
        let required = Vec::from_iter(arguments.iter().filter(|one| one.1).map(|one| one.0));
        let schema = json!({ "type": "object", "properties": by_name(|one| &one.2), "required": required, "additionalProperties": false });
        let result = match self {
            Self::Read | Self::List | Self::Search => json!({}),
            // The words are Remit's, but whether it worked tells of what is in the workspace.
            Self::Edit | Self::Move | Self::Delete => json!({ "trust": "trusted" }),
            Self::Write | Self::Save => json!({ "trust": "trusted", "audience": ["everyone"] }),
        };
        let contract = json!({ "tier": self.tier(), "args": by_name(|one| &one.3), "result": result });
        ToolSpec::new(self.name(), description, schema).with_contract(contract)
    }

    fn described(self) -> (&'static str, Vec<Argument>) {
        let string = |about: &str| json!({ "type": "string", "description": about });
        let path = |name, required| {
            (
                name,
                required,
                string("A path from the workspace's root."),
                json!({ "role": "target", "kind": "path" }),
            )
        };
        let text = |name, required, about| (name, required, string(about), json!({ "role": "content" }));
        let control = |name, schema| (name, false, schema, json!({ "role": "control" }));
        let count = |name, about: &str| {
            control(
                name,
                json!({ "type": "integer", "minimum": 1, "maximum": u32::MAX, "description": about }),
            )
        };
        match self {
            Self::Read => (
                "Read a text file. A long one comes in parts.",
                vec![
                    path("path", true),
                    count("line", "The line to start at, from 1."),
                    count("lines", "The most lines to give."),
                ],
            ),
            Self::List => (
                "List a folder, by default the workspace's root.",
                vec![path("path", false), count("depth", "How many levels to list. By default, 1.")],
            ),
            Self::Search => (
                "Find the lines that match a regular expression, in a file or beneath a folder.",
                vec![
                    text("pattern", true, "A regular expression. Begin it with (?i) to ignore case."),
                    path("path", false),
                    text("glob", false, "Search only the files that match this, such as *.rs."),
                ],
            ),
            Self::Write => (
                "Create or replace a text file, and any folders above it.",
                vec![path("path", true), text("content", true, "The whole file.")],
            ),
            Self::Edit => (
                "Replace a piece of text in a file.",
                vec![
                    path("path", true),
                    text(
                        "old",
                        true,
                        "The text to replace. It must stand in the file exactly once, unless `all` is set.",
                    ),
                    text("new", true, "What to put in its place."),
                    control(
                        "all",
                        json!({ "type": "boolean", "description": "Replace it wherever it stands." }),
                    ),
                ],
            ),
            Self::Move => (
                "Move or rename one file. It never replaces another.",
                vec![path("from", true), path("to", true)],
            ),
            Self::Delete => (
                "Delete a file, a link or an empty folder. A person is asked first.",
                vec![path("path", true)],
            ),
            Self::Save => (
                "Save something that came from outside in downloads/, under a new name, and give its path.",
                vec![
                    text("content", true, "The whole file."),
                    text("name", false, "The name that it came with."),
                    control(
                        "encoding",
                        json!({ "enum": ["text", "base64"], "description": "By default, text." }),
                    ),
                ],
            ),
        }
    }
}
