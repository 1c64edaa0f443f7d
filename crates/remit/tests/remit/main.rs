#![cfg(test)]
//! The real binary, in front of the support desk.

mod approvals;
mod audit;
mod canaries;
mod checking;
mod commands;
mod console;
mod credentials;
mod demo;
mod deployment;
mod door;
mod elicitation;
mod events;
mod exec;
mod explain;
mod faults;
mod flow;
mod forgetting;
mod grants;
mod harness;
mod hooks;
mod init;
mod isolation;
mod labels;
mod observe;
mod openapi;
mod packs;
mod pins;
mod records;
mod reload;
mod scenarios;
mod sign_in;
mod stdio;
mod task_commands;
mod tasks;
mod telemetry;
