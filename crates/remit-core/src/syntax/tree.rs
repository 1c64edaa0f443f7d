use std::collections::BTreeMap;

use super::{Pointer, Step};

/// Values filed under pointers, so that one walk of a JSON value meets them all.
#[derive(Clone, Debug)]
pub struct Tree<T> {
    pub value: Option<T>,
    pub named: BTreeMap<String, Tree<T>>,
    pub each: Option<Box<Tree<T>>>,
}

impl<T> Default for Tree<T> {
    fn default() -> Self {
        Self { value: None, named: BTreeMap::new(), each: None }
    }
}

impl<T> Tree<T> {
    /// The place for a pointer. One level takes names or a wildcard, never both: a member that
    /// matched its name would slip past whatever the wildcard demands.
    pub fn entry(&mut self, pointer: &Pointer) -> Result<&mut Option<T>, String> {
        let mut tree = self;
        for step in pointer.steps() {
            tree = match step {
                Step::Key(key) if tree.each.is_none() => tree.named.entry(key.clone()).or_default(),
                Step::Each if tree.named.is_empty() => tree.each.get_or_insert_default(),
                Step::EachKey => {
                    return Err(format!("`{pointer}` points at keys, and values are needed here"));
                }
                Step::Key(_) | Step::Each => {
                    return Err(format!(
                        "`{pointer}` and another pointer use `*` and a name at the same step"
                    ));
                }
            };
        }
        Ok(&mut tree.value)
    }

    pub fn child(&self, key: &str) -> Option<&Self> {
        self.named.get(key).or(self.each.as_deref())
    }

    pub fn is_leaf(&self) -> bool {
        self.named.is_empty() && self.each.is_none()
    }

    pub fn any_below(&self, test: &impl Fn(&T) -> bool) -> bool {
        (self.named.values().chain(self.each.as_deref()))
            .any(|child| child.value.as_ref().is_some_and(test) || child.any_below(test))
    }
}
