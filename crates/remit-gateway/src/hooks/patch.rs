//! The files that an `apply_patch` would change.

/// `text` is what is added.
#[derive(Debug, PartialEq, Eq)]
pub enum Hunk<'a> {
    Add { path: &'a str, text: String },
    Update { path: &'a str, text: String },
    Delete { path: &'a str },
}

/// Any line that could be read as a header counts as one, so this never finds fewer files than an agent does.
pub fn hunks(patch: &str) -> Vec<Hunk<'_>> {
    let mut hunks = Vec::new();
    for line in patch.lines() {
        let header = line.trim().strip_prefix("***").and_then(|header| header.split_once(':'));
        let text = String::new();
        match header.map(|(kind, path)| (kind.trim(), path.trim())) {
            Some(("Add File", path)) => hunks.push(Hunk::Add { path, text }),
            Some(("Delete File", path)) => hunks.push(Hunk::Delete { path }),
            // A move changes both files. So might a header that is new.
            Some((_, path)) => hunks.push(Hunk::Update { path, text }),
            None => {
                if let (Some(added), Some(Hunk::Add { text, .. } | Hunk::Update { text, .. })) =
                    (line.strip_prefix('+'), hunks.last_mut())
                {
                    text.extend([added, "\n"]);
                }
            }
        }
    }
    hunks
}
