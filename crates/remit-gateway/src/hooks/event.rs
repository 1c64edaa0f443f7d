//! What an agent tells its hook and what it is told, in terms that are the same for every agent.

use std::path::PathBuf;

use remit_json::Json;

pub struct HookEvent {
    /// The agent's name. With the same one, `remit stdio` has the same task.
    pub client: &'static str,
    /// Empty if the agent gave no id.
    pub conversation: String,
    /// Where the agent's relative paths start.
    pub cwd: PathBuf,
    pub happening: Happening,
}

pub enum Happening {
    Started(Start),
    Ended,
    /// `typed` is the part of it that a person may have typed.
    Prompt {
        typed: String,
        mentions_files: bool,
    },
    Before(ToolUse),
    After(ToolUse, Json),
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    New,
    /// The context was emptied, but for any plan that the agent wrote.
    Cleared,
    Compacted,
    /// It was resumed or forked, or the agent does not say.
    Continued,
}

pub struct ToolUse {
    /// The same before the call and after it.
    pub id: String,
    pub name: String,
    pub input: Json,
    pub act: Act,
    /// The agent would show a person the call, and run it only on their yes.
    pub can_ask: bool,
}

pub enum Act {
    Read(String),
    List {
        paths: Vec<String>,
        pattern: String,
    },
    Search {
        paths: Vec<String>,
        pattern: String,
        glob: Option<String>,
    },
    Write {
        path: String,
        content: String,
    },
    Edit {
        path: String,
        old: String,
        new: String,
    },
    Delete(String),
    /// In the format of `apply_patch`.
    Patch(String),
    Shell(Shell),
    Fetch(Vec<String>),
    WebSearch(String),
    /// A tool that is known to be this server's.
    Mcp {
        server: String,
    },
    /// A tool that the agent names only as its server's name, `separator` and its own name.
    JoinedMcp {
        name: String,
        separator: &'static str,
    },
    /// A file of the agent's own.
    Own(String, Own),
    /// It reads and changes only the conversation.
    Bookkeeping,
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Own {
    /// The output of one of this conversation's calls.
    Output,
    NewPlan,
    /// It may be an earlier conversation's.
    OldPlan,
}

pub struct Shell {
    pub command: String,
    /// From `cwd`. `None` if the model can pick a folder that the hook is not told of.
    pub folder: Option<String>,
    /// The model has asked for no sandbox.
    pub wants_outside: bool,
    pub can_rewrite: bool,
}

#[must_use]
pub enum Ruling {
    /// Remit has nothing to say.
    Pass,
    Allow,
    /// Allowed, as this command.
    Rewrite(String),
    Ask(String),
    Deny(String),
    /// What the model may see in place of a result.
    Replace(Json),
    /// For the model, as a conversation starts.
    Tell(String),
}
