//! Contracts for well-known servers, built into the binary.
