//! Searching and summing up the audit record.
