//! What a route reads from a request. The type that parses it also describes it.

use hyper::body::Incoming;
use remit_json::{Json, Node, Type};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::asked::Asked;
use super::reply::Refusal;

pub trait Input: Sized + Send + 'static {
    fn read(asked: &Asked, body: Incoming) -> impl Future<Output = Result<Self, Refusal>> + Send;

    fn describe(generator: &mut SchemaGenerator) -> Described;
}

pub enum Described {
    Nothing,
    Body(Schema),
    Query(Schema),
}

pub struct Query<T>(pub T);

pub struct Body<T>(pub T);

/// A body, and the same as it was sent, for the members whose numbers must keep their digits.
pub struct Exact<T>(pub T, pub Json);

pub trait Verbatim {
    /// `T` sees these members as `null`.
    const MEMBERS: &[&str];
}

impl Input for () {
    async fn read(_: &Asked, _: Incoming) -> Result<Self, Refusal> {
        Ok(())
    }

    fn describe(_: &mut SchemaGenerator) -> Described {
        Described::Nothing
    }
}

impl<T: DeserializeOwned + JsonSchema + Send + 'static> Input for Query<T> {
    async fn read(asked: &Asked, _: Incoming) -> Result<Self, Refusal> {
        serde_urlencoded::from_str(asked.head.uri.query().unwrap_or_default())
            .map(Self)
            .map_err(Refusal::invalid)
    }

    fn describe(generator: &mut SchemaGenerator) -> Described {
        Described::Query(T::json_schema(generator))
    }
}

impl<T: DeserializeOwned + JsonSchema + Send + 'static> Input for Body<T> {
    async fn read(asked: &Asked, body: Incoming) -> Result<Self, Refusal> {
        fields(&read_object(asked, body).await?, &[]).map(Self)
    }

    fn describe(generator: &mut SchemaGenerator) -> Described {
        Described::Body(generator.subschema_for::<T>())
    }
}

impl<T: Verbatim + DeserializeOwned + JsonSchema + Send + 'static> Input for Exact<T> {
    async fn read(asked: &Asked, body: Incoming) -> Result<Self, Refusal> {
        let json = read_object(asked, body).await?;
        Ok(Self(fields(&json, T::MEMBERS)?, json))
    }

    fn describe(generator: &mut SchemaGenerator) -> Described {
        Body::<T>::describe(generator)
    }
}

fn fields<T: DeserializeOwned>(object: &Json, verbatim: &[&str]) -> Result<T, Refusal> {
    let value =
        |key: &str, node: Node<'_>| if verbatim.contains(&key) { Value::Null } else { node.to_value() };
    let members = object.node().entries().map(|(key, node)| (key.to_string(), value(&key, node)));
    serde_path_to_error::deserialize(Value::Object(members.collect())).map_err(Refusal::invalid)
}

/// Through the same strict parser as MCP, so a repeated `tenant` is an error and not a choice.
async fn read_object(asked: &Asked, body: Incoming) -> Result<Json, Refusal> {
    let limits = asked.gateway.config().limits.json();
    let read = remit_mcp::read_request(body, limits.bytes).await;
    let bytes = read.map_err(|(status, message)| Refusal(status, message))?;
    let json = if bytes.is_empty() { Ok(Json::empty_object()) } else { Json::parse(bytes, limits) };
    let json = json.map_err(Refusal::invalid)?;
    remit_budget::charge_nodes(json.nodes())?;
    json.node()
        .is(Type::Object)
        .then_some(json)
        .ok_or_else(|| Refusal::invalid("the body must be a JSON object"))
}
