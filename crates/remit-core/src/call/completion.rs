//! Suggestions for an argument of a prompt or resource template. They are a list like any other, and
//! could name what the caller may not see.

use std::sync::Arc;

use remit_json::{Json, Node, Object};

use super::{fill, resources, roles};
use crate::{Cause, Denial, Order, Pointer, Resource, Subject, Surface, Tier, Tool};

pub struct Completion {
    tool: Arc<Tool>,
    argument: String,
    /// The other arguments so far, with those that Remit fills in.
    context: Json,
}

impl Completion {
    /// `None` if nothing may be suggested, in which case the upstream is not asked.
    pub fn new(
        subject: &Subject,
        tool: &Arc<Tool>,
        reference: &str,
        params: Node<'_>,
    ) -> Result<Option<(Self, Order)>, Denial> {
        let text = |name: &str| params.get("argument").and_then(|argument| argument.get_str(name));
        let (Some(argument), Some(typed)) = (text("name"), text("value")) else {
            return Err(Cause::BadArguments.because("`argument` needs a `name` and a `value`"));
        };
        let others = params
            .get("context")
            .and_then(|context| context.get("arguments"))
            .map_or_else(Json::empty_object, Node::to_json);
        let terms = &tool.contract.otherwise;
        // Under a wider contract the template's own names are unknown, so none of them could be checked.
        let under_wider = tool.surface() == Surface::Resource && reference != tool.name();
        let has_hidden = tool.contract.hidden_arguments().next().is_some();
        if terms.tier != Tier::Read
            || !subject.sees(tool)
            || (under_wider && (has_hidden || terms.is_scoped()))
        {
            return Ok(None);
        }
        for name in
            others.node().entries().map(|(name, _)| name).chain([argument.clone()]).filter(|_| !under_wider)
        {
            let at = Pointer::key(&name);
            if tool.schema.view().member(&name).is_none()
                || tool.contract.hidden_arguments().any(|hidden| *hidden == at)
            {
                return Err(roles::unknown_argument(&at));
            }
        }
        let in_id =
            terms.resource.iter().any(|pattern| pattern.id.holes().iter().any(|hole| hole.name == argument));
        let is_id =
            terms.args.get(&Pointer::key(&argument)).is_some_and(|argument| argument.resource.is_some());
        if terms.is_scoped() && !in_id && !is_id {
            return Ok(None);
        }
        let context = fill(tool, others, subject.principal())?;
        let order = Order::completion(tool, reference, &argument, &typed, &context);
        Ok(Some((Self { tool: Arc::clone(tool), argument: argument.into_owned(), context }, order)))
    }

    /// Whether each suggestion names a resource, and so must be checked.
    pub fn is_checked(&self) -> bool {
        self.tool.contract.otherwise.is_scoped()
    }

    /// The resources that a suggestion would name. `None` if it cannot be checked, and so must go.
    pub fn resources(&self, suggestion: Node<'_>) -> Option<Vec<Resource>> {
        let terms = &self.tool.contract.otherwise;
        let arguments =
            Object::copy_of(self.context.node()).with(self.argument.clone(), suggestion).to_json().ok()?;
        resources(terms, &roles::find(terms, arguments.node()).ok()?.values)
            .ok()
            .filter(|named| !named.is_empty())
    }
}
