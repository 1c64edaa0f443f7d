//! From a call's arguments to the parts of a request.

use std::collections::BTreeSet;

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue};
use remit_core::{Cause, Denial, brief};
use remit_json::{Node, Object, Type};

use super::reserved::{Reserved, fold};
use super::route::{Body, Format, Parameter, Place, Route};
use super::style::{Escape, Style, percent};
use super::template::{Part, is_one_segment};

const LONGEST_TARGET: usize = 16 << 10;
const LONGEST_HEADER: usize = 8 << 10;

pub(super) struct Encoded {
    /// Below the base URL's path.
    pub path: String,
    /// Each is `name=value`, escaped.
    pub query: Vec<String>,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

pub(super) struct Encoder<'a> {
    pub route: &'a Route,
    pub reserved: &'a Reserved,
    pub arguments: Node<'a>,
}

impl<'a> Encoder<'a> {
    pub fn encode(&self) -> Result<Encoded, Denial> {
        // A look-up's arguments come unchecked.
        for parameter in self.route.parameters.iter().filter(|parameter| parameter.required) {
            self.arguments.get(&parameter.argument).ok_or_else(|| bad(parameter, "is missing"))?;
        }
        let (path, query, mut headers) = (self.path()?, self.query()?, self.headers()?);
        if path.len() + query.iter().map(|pair| pair.len() + 1).sum::<usize>() > LONGEST_TARGET {
            let limit = format!("A request's path and query may have at most {LONGEST_TARGET} bytes");
            return Err(Cause::OverLimit.because(limit));
        }
        let body = self.route.body.as_ref().map(|body| self.body(body)).transpose()?.flatten();
        let (media_type, body) = body.unzip();
        for (name, text) in [(CONTENT_TYPE, media_type.as_ref()), (ACCEPT, self.route.accept.as_ref())] {
            if let Some(value) = text.and_then(|text| HeaderValue::from_str(text).ok()) {
                headers.entry(name).or_insert(value);
            }
        }
        Ok(Encoded { path, query, headers, body: body.unwrap_or_default() })
    }

    fn given(&self, place: Place) -> impl Iterator<Item = (&'a Parameter, Node<'a>)> {
        let (route, arguments) = (self.route, self.arguments);
        let in_place = route.parameters.iter().filter(move |parameter| parameter.place == place);
        in_place.filter_map(move |parameter| Some((parameter, arguments.get(&parameter.argument)?)))
    }

    fn path(&self) -> Result<String, Denial> {
        let written = |part: &Part| match part {
            Part::Text { sent, .. } => Ok(sent.clone()),
            Part::Hole { name, spans } => {
                let given = self.given(Place::Path).find(|(parameter, _)| parameter.name == *name);
                let (parameter, value) =
                    given.ok_or_else(|| Cause::BadArguments.because("The path has a gap"))?;
                hole(parameter, value, *spans).map_err(|why| bad(parameter, &why))
            }
        };
        self.route.template.parts.iter().map(written).collect()
    }

    fn query(&self) -> Result<Vec<String>, Denial> {
        let fixed = &self.route.template.query;
        let mut query = Vec::from_iter((!fixed.is_empty()).then(|| fixed.clone()));
        for (parameter, value) in self.given(Place::Query) {
            if parameter.style == Style::Exploded {
                value.entries().try_for_each(|(key, _)| self.check_made_up(parameter, &key))?;
            }
            let pairs =
                parameter.style.pairs(&parameter.name, value, percent).map_err(|why| bad(parameter, &why))?;
            query.extend(pairs.iter().map(|(name, value)| format!("{}={value}", percent(name))));
        }
        Ok(query)
    }

    fn headers(&self) -> Result<HeaderMap, Denial> {
        let header = |(parameter, value): (&Parameter, Node<'_>)| {
            let text = parameter.style.text("", value, str::to_owned).map_err(|why| bad(parameter, &why))?;
            let is_plain = text.len() <= LONGEST_HEADER
                && text.trim() == text
                && text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic());
            let header = HeaderName::try_from(&parameter.name).ok().zip(HeaderValue::try_from(text).ok());
            header.filter(|_| is_plain).ok_or_else(|| {
                bad(parameter, &format!("must be one line of at most {LONGEST_HEADER} ASCII characters, with no space around it"))
            })
        };
        self.given(Place::Header).filter(|(_, value)| !value.is(Type::Null)).map(header).collect()
    }

    /// Its media type and bytes.
    fn body(&self, body: &Body) -> Result<Option<(String, Vec<u8>)>, Denial> {
        let mut members: Vec<_> = (self.given(Place::Member))
            .map(|(parameter, value)| (parameter, parameter.name.clone(), value))
            .collect();
        let whole = self.given(Place::Body).next();
        if let Some((parameter, value)) = whole {
            let listed: BTreeSet<_> = body.members.iter().map(|member| fold(member)).collect();
            for (key, member) in value.entries() {
                // Many decoders ignore case, and would let `To` replace a `to` that was checked.
                if !body.members.contains(&*key) && listed.contains(&fold(&key)) {
                    return Err(taken(parameter, &key));
                }
                if !body.members.contains(&*key) || self.reserved.has(Place::Member, &key) {
                    self.check_made_up(parameter, &key)?;
                }
                members.push((parameter, key.into_owned(), member));
            }
        }
        let bytes = match (body.format, whole) {
            (_, None) if members.is_empty() && !body.required => return Ok(None),
            (Format::Json, Some((_, value))) => value.raw().into(),
            (Format::Json, None) => {
                Object::from_distinct(members.into_iter().map(|(_, name, value)| (name, value))).to_bytes()
            }
            (Format::Text, Some((parameter, value))) => {
                value.scalar().ok_or_else(|| bad(parameter, "must be text"))?.as_bytes().into()
            }
            (Format::Text, None) => Vec::new(),
            (_, Some((parameter, value))) if !value.is(Type::Object) => {
                return Err(bad(parameter, "must be an object"));
            }
            (Format::Form, _) => {
                let fields = self.fields(body, members, percent)?;
                let pairs: Vec<_> =
                    fields.iter().map(|(name, value)| format!("{}={value}", percent(name))).collect();
                pairs.join("&").into()
            }
            (Format::Multipart, _) => {
                return Ok(Some(multipart(body, &self.fields(body, members, str::to_owned)?)));
            }
        };
        Ok(Some((body.media_type.clone(), bytes)))
    }

    fn fields(
        &self,
        body: &Body,
        members: Vec<(&Parameter, String, Node<'_>)>,
        escape: Escape,
    ) -> Result<Vec<(String, String)>, Denial> {
        let mut fields = Vec::new();
        for (parameter, name, value) in members {
            let style = body.styles.get(&name).copied().unwrap_or(Style::Field);
            for (key, _) in value.entries().filter(|_| style == Style::Exploded) {
                self.check_made_up(parameter, &key)?;
                if body.members.iter().any(|member| fold(member) == fold(&key)) {
                    return Err(taken(parameter, &key));
                }
            }
            fields.extend(style.pairs(&name, value, escape).map_err(|why| bad(parameter, &why))?);
        }
        Ok(fields)
    }

    /// A key that the model chose becomes a parameter's name. Servers merge the path, query and body, so it
    /// must stand neither for a credential nor for another argument, which may have been checked or filled in.
    fn check_made_up(&self, within: &Parameter, key: &str) -> Result<(), Denial> {
        const LONGEST_KEY: usize = 256;
        let folded = fold(key);
        let others = self.route.parameters.iter().filter(|other| other.argument != within.argument);
        let fixed = url::form_urlencoded::parse(self.route.template.query.as_bytes()).map(|(name, _)| name);
        let is_taken = key.len() > LONGEST_KEY
            || key.contains(|c: char| c.is_control() || matches!(c, '"' | '\\'))
            || self.reserved.has(Place::Query, key)
            || others.map(|other| other.name.as_str().into()).chain(fixed).any(|name| fold(&name) == folded);
        if is_taken { Err(taken(within, key)) } else { Ok(()) }
    }
}

fn hole(parameter: &Parameter, value: Node<'_>, spans: bool) -> Result<String, String> {
    if spans && let Some(text) = value.as_str() {
        return match text.split('/').all(is_one_segment) {
            true => Ok(text.split('/').map(percent).collect::<Vec<_>>().join("/")),
            false => Err("must be a relative path with no empty, `.` or `..` segment".into()),
        };
    }
    let plain = Style::Simple { explode: false }.text("", value, str::to_owned)?;
    let written = parameter.style.text(&parameter.name, value, percent)?;
    // A label adds dots of its own, so two empty items would make `..`.
    match is_one_segment(&plain) && !written.bytes().all(|byte| byte == b'.') {
        true => Ok(written),
        false => Err("must be one segment of a path: not empty, not `.` or `..`, and with no slash".into()),
    }
}

/// RFC 7578. The boundary is random, so no value can end its own part.
fn multipart(body: &Body, fields: &[(String, String)]) -> (String, Vec<u8>) {
    let boundary = format!("{:032x}", rand::random::<u128>());
    let part = |(name, value): &(String, String)| {
        let quoted = name.replace(|c: char| c.is_control() || matches!(c, '"' | '\\'), "_");
        let file = if body.files.contains(name) { format!("; filename=\"{quoted}\"") } else { String::new() };
        format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{quoted}\"{file}\r\n\r\n{value}\r\n")
    };
    let text: String = fields.iter().map(part).chain([format!("--{boundary}--\r\n")]).collect();
    (format!("multipart/form-data; boundary={boundary}"), text.into_bytes())
}

fn taken(within: &Parameter, key: &str) -> Denial {
    bad(within, &format!("cannot have the key `{}`", brief(key)))
}

fn bad(parameter: &Parameter, why: &str) -> Denial {
    Cause::BadArguments.because(format!("Argument `{}` {why}", parameter.argument))
}
