//! What a contract's `diff` and `opens_with` do to a result.

use remit_core::{Call, Cause, Denial, text_block};
use remit_json::{Draft, Object};

use crate::world::World;

pub(crate) fn are_guarded(call: &Call) -> bool {
    call.result_terms().diff || !call.result_terms().opens_with.is_empty()
}

/// The result is built anew from its text, so that no other form of it keeps what was left out.
pub(crate) fn guard(world: &World, call: &Call, result: &mut Object) -> Result<(), Denial> {
    let terms = call.result_terms();
    let whole = result.to_json().map_err(|error| Cause::Unfilterable.because(error.to_string()))?;
    let failed = whole.get("isError").and_then(|flag| flag.as_bool()) == Some(true);
    let mut blocks = Vec::new();
    for text in
        whole.get("content").into_iter().flat_map(|all| all.items()).filter_map(|block| block.get_str("text"))
    {
        if !failed
            && !terms.opens_with.is_empty()
            && !terms.opens_with.iter().any(|start| text.starts_with(start))
        {
            return Err(Cause::Unfilterable.because("its text does not start as `opens_with` says"));
        }
        let shown = terms.diff.then(|| world.config.path_guard.shown_of_diff(call, &text, &world.own_files));
        blocks.push(Draft::from(text_block(shown.transpose()?.unwrap_or_else(|| text.into_owned()))));
    }
    *result = Object::new().with("content", blocks).with_some("isError", failed.then_some(true));
    Ok(())
}
