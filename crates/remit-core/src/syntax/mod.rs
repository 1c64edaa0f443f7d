//! The small notations that contracts are written in.

mod period;
mod pointer;
mod template;
mod tree;

pub use period::Period;
pub use pointer::{Pointer, Step};
pub use template::Template;
pub(crate) use tree::Tree;

/// Lets a type that parses from a string stand in the configuration and in its JSON Schema.
macro_rules! written_as_string {
    ($name:ident, $description:literal) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string", "description": $description })
            }
        }
    };
}
pub(crate) use written_as_string;
