//! Fixed queries, on real SQLite files and a real PostgreSQL.

mod both;
mod database;
mod desk;
mod loading;
mod postgres;
mod sqlite;
