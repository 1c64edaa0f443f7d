//! The console, over HTTP.
