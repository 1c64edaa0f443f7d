//! Content that is not the result of a call.

use std::sync::Arc;

use serde::Deserialize;

use super::Reading;
use crate::flow::audience::{About, Audience};
use crate::flow::labels::Clause;
use crate::flow::vouchers::{self, Level};
use crate::flow::{AudienceEntry, Footprint, Layer, Provenance, Reader, Sensitivity, Trust};
use crate::{Problem, Rules, Tool};

/// What a host says of content that the model read without Remit.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OutsideRead {
    /// A short name for where it came from.
    pub source: String,
    /// If it is given, later decisions can be traced to it.
    #[serde(default)]
    pub text: String,
    #[serde(default)]
    pub trust: Trust,
    #[serde(default)]
    pub sensitivity: Sensitivity,
    #[serde(default)]
    pub audience: Vec<AudienceEntry>,
}

impl Reading {
    pub fn of_outside(rules: &Rules, read: &OutsideRead, decision: &str) -> Result<Self, Problem> {
        let layer = Layer::of_audience(Some(&read.audience));
        layer.check(&rules.declared)?;
        let readers = &rules.declared.readers;
        let is_plain = |entry: &AudienceEntry| match entry {
            AudienceEntry::Reader(_) => true,
            AudienceEntry::Word(word) => readers.groups.contains_key(word),
            AudienceEntry::Itself | AudienceEntry::Field(..) => false,
        };
        if !read.audience.iter().all(is_plain) {
            return Err(Problem::new(
                "this audience takes everyone, tenant, groups, addresses, site:HOST, upstream:NAME and TYPE:ID",
            ));
        }
        let audience =
            Audience::of(&read.audience, About { readers, upstream: "", resource: None, record: None })
                .readers;
        let from = Arc::new(Provenance::new(decision, crate::brief(&read.source)));
        let handles =
            audience.iter().filter_map(vouchers::reply_key).map(|key| (key, Level::Inside)).collect();
        let mut reading = Self { handles, ..Self::default() };
        reading.labels.expose_if(read.trust == Trust::Untrusted, &from);
        let restricted = read.sensitivity == Sensitivity::Restricted;
        reading.labels.restrict(Clause { audience, restricted, steered: false, from });
        Ok(reading)
    }

    /// For the entries of a resource list, and for suggestions. They have no record to take labels
    /// from, so they get what their contract says without one.
    pub fn of_listing(rules: &Rules, tool: &Tool, decision: &str, steered: bool) -> Self {
        let (declared, upstream, terms) = (&rules.declared, tool.upstream(), &tool.contract.otherwise);
        let about = About { readers: &declared.readers, upstream, resource: None, record: None };
        let types = terms.result.resource.iter().chain(terms.resource_types());
        let outer = types.filter_map(|name| Some(declared.resources.get(name)?.layer()));
        let outer = outer.chain(declared.upstreams.get(upstream).map(|terms| terms.layer()));
        let said = outer.fold(terms.result.layer().said(about), |said, layer| said.or(&layer.said(about)));
        let from = Arc::new(tool.provenance(decision));
        let footprint = Footprint { stores: vec![terms.store(rules, upstream).to_owned()], keys: None };
        let mut reading = Self {
            steered,
            upstream: Some(upstream.to_owned()),
            footprint: Some(footprint),
            ..Self::default()
        };
        reading.labels.expose_if(said.trust != Some(Trust::Trusted), &from);
        let mut audience = said.audience.unwrap_or_default().readers;
        audience.insert(Reader::Upstream(upstream.to_owned()));
        let is_private = said.sensitivity == Some(Sensitivity::Private);
        reading.labels.restrict(Clause {
            audience,
            restricted: steered || !is_private,
            steered: steered && is_private,
            from,
        });
        reading
    }
}
