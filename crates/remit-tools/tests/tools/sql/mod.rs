//! Fixed queries, on real SQLite files and a real PostgreSQL.

mod both;
pub mod database;
mod desk;
mod loading;
mod log;
mod postgres;
mod sqlite;
mod tenants;
mod tls;
