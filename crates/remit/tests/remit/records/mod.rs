//! Searching and exporting the audit record.
