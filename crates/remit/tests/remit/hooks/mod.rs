//! `remit hook`, given the events that each agent sends. A test then does what the answer lets an agent do.

mod agents;
mod approvals;
mod conversations;
mod failures;
mod files;
mod git;
mod outside;
mod parsers;
mod project;
mod shell;
