//! From a JSON value to what is bound to a statement.

use std::cmp::Ordering;

use remit_core::{Kind, Principal, Problem, Source};
use remit_json::{Draft, Json, Node, Type};
use serde_json::{Value, json};

use super::config::{ArgumentConfig, Filler, ValueType};
use super::statement::Dialect;

const MOST_ITEMS: usize = 1000;

/// Each text has been checked against its type, and is in a form that the database reads one way.
pub(super) enum Bound {
    One(ValueType, Option<String>),
    Many(ValueType, Option<Vec<String>>),
}

pub(super) struct Argument {
    pub written: ArgumentConfig,
    default: Option<Json>,
    dialect: Dialect,
}

pub(super) fn check_source(source: &Source) -> Result<(), Problem> {
    match source {
        Source::User | Source::Tenant | Source::Attribute(_) => Ok(()),
        Source::ResourceId | Source::ResourcePart(_) => Err(Problem::new("only the principal can fill this")
            .fix("use `principal.id`, `principal.tenant` or `principal.NAME`")
            .under(&[&"from"])),
    }
}

pub(super) fn value_of(source: &Source, principal: &Principal) -> Option<Json> {
    match source {
        Source::User => Json::from_serialize(&principal.user()).ok(),
        Source::Tenant => Json::from_serialize(&principal.tenant()).ok(),
        Source::Attribute(name) => principal.attributes().get(name).filter(is_present).map(Node::to_json),
        Source::ResourceId | Source::ResourcePart(_) => None,
    }
}

fn is_present(value: &Node<'_>) -> bool {
    !value.is(Type::Null)
}

impl Argument {
    pub fn new(written: &ArgumentConfig, dialect: Dialect) -> Result<Self, Problem> {
        let mistake =
            |key: &str, message: &str, fix: &str| Err(Problem::new(message).fix(fix).under(&[&key]));
        let may_vary = written.list || written.optional || written.default.is_some();
        if written.from == Some(Filler::Version) && may_vary {
            let fix = "remove `list`, `optional` and `default`";
            return mistake("from", "a version is exactly one value", fix);
        }
        let is_identifier = written.holds == ValueType::Identifier;
        match written.one_of.as_deref() {
            None if is_identifier => {
                return mistake("type", "an identifier comes from a list", "add `one_of = [\"name\"]`");
            }
            Some([]) => return mistake("one_of", "no value would do", "list at least one"),
            Some(names) if is_identifier && !names.iter().all(|name| is_plain_name(name)) => {
                let fix = "use letters, digits and `_`, with `.` between the parts";
                return mistake("one_of", "one of these is no identifier", fix);
            }
            Some(_) if !is_identifier && written.holds != ValueType::Text => {
                let fix = "bound it in the tool's contract";
                return mistake("one_of", "`one_of` goes with a text or an identifier", fix);
            }
            _ => {}
        }
        if is_identifier && (written.list || written.optional) {
            return mistake(
                "type",
                "an identifier is exactly one name",
                "to let it be left out, set `default`",
            );
        }
        let default = written.default.as_ref().and_then(|value| Json::from_serialize(value).ok());
        let argument = Self { written: written.clone(), default, dialect };
        match argument.default.as_ref().map(|_| argument.bind(None)) {
            Some(Err(expected)) => {
                mistake("default", &format!("it must be {expected}"), "correct the default")
            }
            _ => Ok(argument),
        }
    }

    pub fn is_required(&self) -> bool {
        !self.written.optional && self.default.is_none()
    }

    pub fn schema(&self) -> Value {
        let ArgumentConfig { holds, description, list, default, one_of, .. } = &self.written;
        let one = match (holds, one_of) {
            (_, Some(values)) => json!({ "type": "string", "enum": values }),
            (ValueType::Text | ValueType::Identifier, _) => json!({ "type": "string" }),
            (ValueType::Integer, _) => json!({ "type": "integer" }),
            (ValueType::Number, _) => json!({ "type": "number" }),
            (ValueType::Boolean, _) => json!({ "type": "boolean" }),
            (ValueType::Date, _) => json!({ "type": "string", "format": "date" }),
            (ValueType::Timestamp, _) => json!({ "type": "string", "format": "date-time" }),
            (ValueType::Uuid, _) => json!({ "type": "string", "format": "uuid" }),
            (ValueType::Json, _) => json!({}),
        };
        let mut schema =
            if *list { json!({ "type": "array", "items": one, "maxItems": MOST_ITEMS }) } else { one };
        if let Some(members) = schema.as_object_mut() {
            members.extend(description.iter().map(|text| ("description".to_owned(), json!(text))));
            members.extend(default.iter().map(|value| ("default".to_owned(), value.clone())));
        }
        schema
    }

    /// The error says what the value should have been, and never quotes it.
    pub fn bind(&self, given: Option<Node<'_>>) -> Result<Bound, String> {
        let holds = self.written.holds;
        let value = given.filter(is_present).or(self.default.as_ref().map(Json::node));
        match value {
            None if self.is_required() => Err("given".into()),
            _ if !self.written.list => Ok(Bound::One(holds, value.map(|one| self.text(one)).transpose()?)),
            None => Ok(Bound::Many(holds, None)),
            Some(list) if list.is(Type::Array) && list.items().nth(MOST_ITEMS).is_none() => Ok(Bound::Many(
                holds,
                Some(list.items().map(|one| self.text(one)).collect::<Result<_, _>>()?),
            )),
            Some(_) => Err(format!("an array of at most {MOST_ITEMS} values")),
        }
    }

    /// A number may come as a string, as a look-up's id or a principal's tenant does.
    fn text(&self, value: Node<'_>) -> Result<String, String> {
        let scalar = value.scalar().map(String::from).filter(|text| !text.contains('\0'));
        let normal = |kind: Kind| kind.normalize(scalar.as_deref()?).ok();
        let (text, expected) = match (self.written.holds, &self.written.one_of) {
            (_, Some(values)) => (scalar.filter(|text| values.contains(text)), "one of the listed values"),
            (ValueType::Text | ValueType::Identifier, _) => (scalar, "a text with no NUL in it"),
            (ValueType::Integer, _) => (
                normal(Kind::Integer).filter(|text| text.parse::<i64>().is_ok()),
                "a whole number of 64 bits",
            ),
            (ValueType::Number, _) if self.dialect == Dialect::Sqlite => (
                normal(Kind::Number).filter(|text| fits_sqlite(text)),
                "a number that SQLite holds without rounding",
            ),
            (ValueType::Number, _) => (normal(Kind::Number).and(scalar), "a number"),
            (ValueType::Boolean, _) => (normal(Kind::Boolean), Kind::Boolean.expected()),
            (ValueType::Date, _) => (
                normal(Kind::Date).and(scalar).filter(|text| has_groups(text, &[4, 2, 2])),
                "a date like 2030-01-31",
            ),
            (ValueType::Timestamp, _) => (normal(Kind::Date), Kind::Date.expected()),
            (ValueType::Uuid, _) => (
                normal(Kind::Name).filter(|text| has_groups(text, &[8, 4, 4, 4, 12])),
                "a UUID with its hyphens",
            ),
            (ValueType::Json, _) => (Some(Draft::from(value).to_string()), "JSON"),
        };
        text.ok_or_else(|| expected.to_owned())
    }
}

fn is_plain_name(name: &str) -> bool {
    name.split('.').all(|part| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || c == '_'))
}

/// Whether it is runs of hexadecimal digits of these lengths, joined by hyphens.
fn has_groups(text: &str, lengths: &[usize]) -> bool {
    text.split('-').map(str::len).eq(lengths.iter().copied())
        && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

fn fits_sqlite(number: &str) -> bool {
    let survives = |float: f64| Kind::Number.compare(number, &float.to_string()) == Some(Ordering::Equal);
    number.parse::<i64>().is_ok() || number.parse().is_ok_and(survives)
}
