//! Finding, masking and rendering, without a gateway.
#![cfg(test)]

mod held;
mod json;
mod ordinary;
mod personal;
mod places;
mod render;
mod restore;
mod support;
mod tokens;
