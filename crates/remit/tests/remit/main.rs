#![cfg(test)]
//! The real binary, in front of the support desk.

mod approvals;
mod audit;
mod commands;
mod demo;
mod door;
mod grants;
mod harness;
mod isolation;
mod pins;
mod reload;
mod stdio;
