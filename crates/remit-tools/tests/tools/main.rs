//! Each tool, through the real gateway, against real files, processes and servers.
#![cfg(test)]

mod api;

mod commands;

mod egress;

mod files;

mod harness;

mod mail;

mod seam;

mod sql;
