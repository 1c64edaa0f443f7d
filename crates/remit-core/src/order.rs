//! What is sent to an upstream.

use std::sync::Arc;

use remit_json::{Json, Object};

use crate::{Call, Lookup, Surface, Tier, Tool};

/// A request that the rules allow. Only this crate can make one, and executors accept nothing else.
pub struct Order {
    upstream: String,
    request: Request,
    params: Object,
    tier: Tier,
    /// The upstream's name for what is called, and the version that was checked, if not any pinned one.
    pinned: Option<(Surface, String, Option<String>)>,
    version: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Use(Surface),
    Complete,
}

impl Order {
    pub(crate) fn call(call: &Call, cursor: Option<&Json>) -> Self {
        let tool = call.tool();
        let params = match (&call.uri, cursor.zip(call.terms.result.cursor.as_ref())) {
            (Some(uri), _) => Object::new().with("uri", uri.clone()),
            (None, None) => named(tool.definition().name()).with("arguments", call.arguments.clone()),
            (None, Some((next, cursor))) => {
                let mut arguments = Object::copy_of(call.arguments.node());
                cursor.arg.set(&mut arguments, next.clone().into());
                named(tool.definition().name()).with("arguments", arguments)
            }
        };
        Self {
            tier: call.tier(),
            version: call.vetting.version.clone(),
            ..Self::of(tool, Request::Use(tool.surface()), params)
        }
    }

    pub(crate) fn lookup(lookup: &Lookup, arguments: Object) -> Self {
        Self {
            upstream: lookup.upstream.clone(),
            request: Request::Use(Surface::Tool),
            params: named(&lookup.tool).with("arguments", arguments),
            tier: Tier::Read,
            pinned: Some((Surface::Tool, lookup.tool.clone(), None)),
            version: None,
        }
    }

    pub(crate) fn completion(
        tool: &Arc<Tool>,
        reference: &str,
        argument: &str,
        typed: &str,
        context: &Json,
    ) -> Self {
        let reference = match tool.surface() {
            Surface::Resource => Object::new().with("type", "ref/resource").with("uri", reference.to_owned()),
            Surface::Tool | Surface::Prompt => named(tool.definition().name()).with("type", "ref/prompt"),
        };
        let context =
            context.node().entries().next().map(|_| Object::new().with("arguments", context.clone()));
        let params = Object::new()
            .with("ref", reference)
            .with("argument", named(argument).with("value", typed.to_owned()));
        Self::of(tool, Request::Complete, params.with_some("context", context))
    }

    fn of(tool: &Tool, request: Request, params: Object) -> Self {
        let definition = tool.definition();
        let pinned = (tool.surface() != Surface::Resource)
            .then(|| (tool.surface(), definition.name().to_owned(), Some(definition.version().to_owned())));
        Self {
            upstream: tool.upstream().to_owned(),
            request,
            params,
            tier: Tier::Read,
            pinned,
            version: None,
        }
    }

    pub fn upstream(&self) -> &str {
        &self.upstream
    }

    pub fn tier(&self) -> Tier {
        self.tier
    }

    /// The version of its target that the decision saw.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    /// A look-up alone is checked against whichever definition is pinned.
    pub fn is_look_up(&self) -> bool {
        matches!(self.pinned, Some((_, _, None)))
    }

    pub fn request(&self) -> Request {
        self.request
    }

    /// The definition that must still be the upstream's when this is sent.
    pub fn pinned(&self) -> Option<(Surface, &str, Option<&str>)> {
        self.pinned.as_ref().map(|(surface, name, version)| (*surface, name.as_str(), version.as_deref()))
    }

    pub fn params(&self) -> &Object {
        &self.params
    }
}

fn named(name: &str) -> Object {
    Object::new().with("name", name.to_owned())
}
