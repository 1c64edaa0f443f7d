//! The pipeline, driven through the library. Each test watches what the upstream received.
#![cfg(test)]

mod approvals;
mod arguments;
mod definitions;
mod detectors;
mod files;
mod flow;
mod forgetting;
mod harness;
mod limits;
mod loading;
mod pinning;
mod policy;
mod rendering;
mod resources;
mod results;
mod running_once;
mod scrubbing;
