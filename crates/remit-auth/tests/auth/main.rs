//! Keys, tokens and secrets, without a gateway.
#![cfg(test)]

mod jwt;
mod root_key;
mod text;
