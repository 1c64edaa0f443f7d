#![cfg(test)]
//! The real binary, in front of the support desk.

mod approvals;
mod audit;
mod canaries;
mod commands;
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
mod grants;
mod harness;
mod isolation;
mod labels;
mod observe;
mod openapi;
mod pins;
mod reload;
mod sign_in;
mod stdio;
mod task_commands;
mod tasks;
