//! Upstreams whose unset variables stop nothing but themselves.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use toml::de::{DeTable, DeValue};

use super::{Environment, expand};

const REACHING: [&str; 5] = ["url", "headers", "command", "env", "dir"];

/// Empties each text that cannot be expanded. It gives those upstreams, each with a variable that it lacks.
pub(super) fn set_aside(root: &mut DeTable<'_>, environment: Environment<'_>) -> BTreeMap<String, String> {
    let mut lacking = BTreeMap::new();
    let upstreams = root.iter_mut().find(|(key, _)| key.get_ref() == "upstreams");
    let Some(DeValue::Table(upstreams)) = upstreams.map(|(_, all)| all.get_mut()) else { return lacking };
    for (name, upstream) in upstreams.iter_mut() {
        let flag = upstream.get_ref().get("optional");
        let is_optional = flag.is_some_and(|flag| matches!(flag.get_ref(), DeValue::Boolean(true)));
        let (true, DeValue::Table(upstream)) = (is_optional, upstream.get_mut()) else { continue };
        for (_, value) in upstream.iter_mut().filter(|(key, _)| REACHING.contains(&&**key.get_ref())) {
            lacking
                .extend(unset_in(value.get_mut(), environment).map(|one| (name.get_ref().to_string(), one)));
        }
    }
    lacking
}

fn unset_in(value: &mut DeValue<'_>, environment: Environment<'_>) -> Option<String> {
    match value {
        DeValue::String(text) => {
            let unset = OnceCell::new();
            // An editor hands on a variable that it lacks as an empty one.
            let noting = |name: &str| {
                let value = environment(name).filter(|value| !value.is_empty());
                if value.is_none() {
                    unset.get_or_init(|| name.to_owned());
                }
                value
            };
            expand(text, &noting).err()?;
            unset.into_inner().inspect(|_| *text = "".into())
        }
        DeValue::Array(items) => {
            items.iter_mut().fold(None, |found, item| unset_in(item.get_mut(), environment).or(found))
        }
        DeValue::Table(table) => {
            table.iter_mut().fold(None, |found, (_, one)| unset_in(one.get_mut(), environment).or(found))
        }
        _ => None,
    }
}
