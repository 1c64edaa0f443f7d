//! HTTP tools, against a server on loopback that records what it gets.

mod answers;
mod bounds;
mod draft;
mod github;
mod loading;
mod once;
mod openapi;
mod requests;
mod server;
mod tls;
