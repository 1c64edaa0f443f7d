//! Where there is no sandbox, nothing runs.

use std::io::PipeReader;

use super::{Ended, Failure, Job, Plan, Streams};

pub(super) struct Engine;

impl Engine {
    pub fn new(_: Plan) -> Self {
        Self
    }

    pub fn check(&self, _needs_network: bool) -> Result<(), Failure> {
        Err(unsupported())
    }

    pub fn recover(&self) {}

    pub fn run(&self, _: &Job, _: Streams, _leash: &PipeReader) -> Result<Ended, Failure> {
        Err(unsupported())
    }
}

fn unsupported() -> Failure {
    Failure::NotStarted("it needs Linux on x86-64 or AArch64; run Remit in a Linux virtual machine".into())
}
