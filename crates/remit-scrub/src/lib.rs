//! Secrets and personal data out; safe Markdown and HTML.
