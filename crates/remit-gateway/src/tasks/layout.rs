//! How a task's state lies in the store. A long one lies in two parts, its grants and the rest, so that
//! spending a grant costs no more for a task that has learned much.

use remit_core::TaskState;
use remit_store::{Change, Error};

use super::to_text;

/// A state with more bytes than this is stored in two parts.
const LONG: usize = 2 << 10;
/// Effects store new vouchers too, until they have written this many bytes of long states.
const ALLOWANCE: usize = 64 << 10;
/// After that, each effect earns this many.
const EARNED: usize = 1 << 10;

#[derive(Clone, Copy, Default)]
pub(super) struct Layout {
    /// `None` until this process has stored the state.
    has_tail: Option<bool>,
    spent: usize,
}

pub(super) struct Update {
    pub change: Change,
    /// As it is once the change is committed.
    pub layout: Layout,
    pub is_whole: bool,
}

impl Layout {
    /// `rest_may_wait` says that, but for its grants, `state` differs from the stored one only by vouchers.
    pub fn update(
        self,
        id: String,
        from_version: i64,
        state: &TaskState,
        rest_may_wait: bool,
    ) -> Result<Update, Error> {
        let head = || Ok::<_, Error>(format!(r#"{{"grants":{},"#, to_text(&state.grants)?));
        let spent = self.spent.saturating_sub(EARNED);
        if rest_may_wait && self.has_tail == Some(true) && spent > ALLOWANCE {
            let change = Change::UpdateTaskHead { id, from_version, head: head()?, tail: None };
            return Ok(Update { change, layout: Self { spent, ..self }, is_whole: false });
        }
        let text = to_text(state)?;
        let head = (text.len() > LONG).then(head).transpose()?;
        let tail = head.as_ref().and_then(|head| text.strip_prefix(head)).map(str::to_owned);
        let written = tail.as_ref().filter(|_| rest_may_wait).map_or(0, String::len);
        let layout = Self { has_tail: Some(tail.is_some()), spent: spent + written };
        let change = match head.zip(tail) {
            Some((head, tail)) => Change::UpdateTaskHead { id, from_version, head, tail: Some(tail) },
            // This spares the store a look for a tail to delete.
            None if self.has_tail == Some(false) => {
                Change::UpdateTaskHead { id, from_version, head: text, tail: None }
            }
            None => Change::UpdateTask { id, from_version, state: text },
        };
        Ok(Update { change, layout, is_whole: true })
    }
}
