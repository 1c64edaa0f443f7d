//! Walking a call's arguments beside the schema and the contract.

use std::sync::Arc;

use remit_json::{Json, Node, Type};

use super::{Value, brief};
use crate::contract::{Argument, Terms};
use crate::policy::Action;
use crate::syntax::Tree;
use crate::tool::View;
use crate::{Cause, Denial, Kind, Pointer, Role, Tool};

type Roles = Tree<(Pointer, Arc<Argument>)>;

/// With no bound, one call could name enough values to stall its task.
const MOST_VALUES: usize = 10_000;

pub(super) fn unknown_argument(name: &impl ToString) -> Denial {
    Cause::BadArguments.because(format!("There is no argument `{}`", brief(&name.to_string())))
}

/// JSON Schema admits unlisted members unless told not to, and servers act on some, so Remit is stricter.
pub(super) fn refuse_unknown(tool: &Tool, arguments: Node<'_>) -> Result<(), Denial> {
    let schema = tool.schema.view();
    for (name, value) in arguments.entries() {
        let contracted = || tool.contract.all_terms().any(|terms| terms.roles.child(&name).is_some());
        match schema.member(&name) {
            Some(member) => refuse_unknown_within(&member, value)?,
            None if schema.is_open() && (tool.action == Action::Uncontracted || contracted()) => {}
            None => return Err(unknown_argument(&name)),
        }
    }
    Ok(())
}

fn refuse_unknown_within(schema: &View<'_>, value: Node<'_>) -> Result<(), Denial> {
    if !is_container(value) {
        return Ok(());
    }
    let (each, open) = (schema.each(), schema.is_open());
    value.items().try_for_each(|item| refuse_unknown_within(&each, item))?;
    value.entries().try_for_each(|(name, inner)| match schema.member(&name) {
        Some(member) => refuse_unknown_within(&member, inner),
        None if open => refuse_unknown_within(&each, inner),
        None => Err(unknown_argument(&name)),
    })
}

pub(super) struct Found {
    /// Every value that has a kind, in its normal form.
    pub values: Vec<Value>,
    /// Everything that the model wrote freely.
    pub content: Vec<Json>,
}

pub(super) fn find(terms: &Terms, arguments: Node<'_>) -> Result<Found, Denial> {
    let mut walk = Walk { needs_roles: terms.needs_roles, values: Vec::new(), content: Vec::new() };
    walk.visit(arguments, "", Some(&terms.roles), None)?;
    Ok(Found { values: walk.values, content: walk.content })
}

struct Walk {
    needs_roles: bool,
    values: Vec<Value>,
    content: Vec<Json>,
}

impl Walk {
    /// The most exact pointer gives the role, so `outer` holds only where nothing below it does.
    fn visit(
        &mut self,
        node: Node<'_>,
        name: &str,
        roles: Option<&Roles>,
        outer: Option<&(Pointer, Arc<Argument>)>,
    ) -> Result<(), Denial> {
        let role = roles.and_then(|roles| roles.value.as_ref()).or(outer);
        let Some(roles) = roles.filter(|roles| !roles.is_leaf()) else {
            return match role {
                Some((at, argument)) => self.take(node, at, argument),
                None if name.is_empty() && node.entries().next().is_none() => Ok(()),
                None if self.needs_roles && !node.is(Type::Null) => {
                    let name = node
                        .entries()
                        .next()
                        .filter(|_| name.is_empty())
                        .map_or(name.into(), |(first, _)| first);
                    Err(Cause::BadArguments.because(format!("This call does not take `{}`", brief(&name))))
                }
                // The names of a call's own arguments come from its schema.
                None if name.is_empty() => {
                    self.content.extend(node.entries().map(|(_, value)| value.to_json()));
                    Ok(())
                }
                None => {
                    self.content.push(node.to_json());
                    Ok(())
                }
            };
        };
        match (node.json_type(), roles.each.as_deref()) {
            (Type::Null, _) => Ok(()),
            (Type::Array, Some(each)) => {
                node.items().try_for_each(|item| self.visit(item, name, Some(each), role))
            }
            (Type::Object, _) => node.keys().zip(node.entries()).try_for_each(|(written, (key, value))| {
                let child = roles.child(&key);
                // Under a wildcard the model makes up the keys too.
                self.content.extend(
                    (!name.is_empty() && !roles.named.contains_key(&*key)).then(|| written.to_json()),
                );
                // Some servers match keys without regard to case, so `ID` would overrule a checked `id`.
                if child.is_none() && roles.named.keys().any(|known| fold(known) == fold(&key)) {
                    return Err(unknown_argument(&key));
                }
                self.visit(value, if key.is_empty() { "\"\"" } else { &key }, child, role)
            }),
            // Some servers parse a string that holds JSON, which would carry values past their roles.
            _ => Err(Cause::BadArguments
                .because(format!("Argument `{}` does not have the expected structure", brief(name)))),
        }
    }

    fn take(&mut self, node: Node<'_>, at: &Pointer, argument: &Arc<Argument>) -> Result<(), Denial> {
        let (role, kind) = (argument.role(), argument.kind());
        self.content.extend((role == Role::Content && !argument.is_hidden()).then(|| node.to_json()));
        let unchecked = argument.kind.is_none()
            && (role == Role::Content || (argument.is_hidden() && role == Role::Control));
        if unchecked {
            return Ok(());
        }
        let wrong =
            |expected: &str| Cause::BadArguments.because(format!("Argument `{at}` must be {expected}"));
        for item in
            node.items().chain((!node.is(Type::Array)).then_some(node)).filter(|item| !item.is(Type::Null))
        {
            let text = item.scalar().ok_or_else(|| wrong(kind.expected()))?;
            if text.is_empty() && role == Role::Destination && argument.resource.is_none() {
                continue;
            }
            // `1`, `1.0` and `1e0` are one id to some servers and three to others.
            let loose_id =
                kind == Kind::Id && !item.is(Type::String) && !text.bytes().all(|byte| byte.is_ascii_digit());
            let normal = kind
                .normalize(&text)
                .and_then(|normal| if loose_id { Err(kind.expected()) } else { Ok(normal) });
            if self.values.len() == MOST_VALUES {
                return Err(Cause::OverLimit
                    .because(format!("A call may hold at most {MOST_VALUES} checked values; split it up")));
            }
            let (at, argument) = (at.clone(), Arc::clone(argument));
            self.values.push(Value {
                at,
                argument,
                normal: normal.map_err(wrong)?,
                original: item.to_json(),
            });
        }
        Ok(())
    }
}

fn is_container(node: Node<'_>) -> bool {
    matches!(node.json_type(), Type::Array | Type::Object)
}

fn fold(key: &str) -> String {
    key.to_uppercase().to_lowercase()
}
