//! A file such as Git's list of what to ignore.

use std::fmt;

use anyhow::{Result, bail};
use serde_json::Value;

use super::Tree;

pub struct Lines(String);

impl Lines {
    pub fn parse(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl Tree for Lines {
    fn value(&self) -> Value {
        self.0.lines().collect()
    }

    fn push(&mut self, _: &[String], item: &Value) -> Result<()> {
        let start = if self.0.is_empty() || self.0.ends_with('\n') { "" } else { "\n" };
        self.0.extend([start, item.as_str().unwrap_or_default(), "\n"]);
        Ok(())
    }

    fn pull(&mut self, _: &[String], item: &Value) {
        self.0 = self.0.split_inclusive('\n').filter(|line| item != line.trim_end()).collect();
    }

    fn put(&mut self, _: &[String], _: &Value) -> Result<()> {
        bail!("a list has no members")
    }

    fn copy(&mut self, at: &[String], _: &str) -> Result<()> {
        self.put(at, &Value::Null)
    }

    fn remove(&mut self, _: &[String]) -> Vec<String> {
        Vec::new()
    }

    fn annotate(&mut self, _: &[String], _: &[String]) {}
}

impl fmt::Display for Lines {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}
