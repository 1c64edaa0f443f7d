//! W3C trace context. `tracestate` and `baggage` are free text that nothing has checked, so they stop here.

use std::fmt;

/// The header, and the key in MCP's `_meta`.
pub(crate) const TRACE_PARENT: &str = "traceparent";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TraceContext {
    pub(super) trace: [u8; 16],
    pub(super) span: [u8; 8],
    pub(super) is_sampled: bool,
}

impl TraceContext {
    pub(super) fn parse(traceparent: &str) -> Option<Self> {
        let mut fields = traceparent.split('-');
        let ([version], trace, span, [flags]) =
            (field(&mut fields)?, field(&mut fields)?, field(&mut fields)?, field(&mut fields)?);
        // A later version may add fields.
        let is_whole = version != 0xff && (version > 0 || fields.next().is_none());
        let is_sampled = flags & 1 == 1;
        (is_whole && trace != [0; 16] && span != [0; 8]).then_some(Self { trace, span, is_sampled })
    }

    pub(super) fn root(share: f64) -> Self {
        Self { trace: rand::random(), span: rand::random(), is_sampled: rand::random_bool(share) }
    }

    pub(super) fn child(self) -> Self {
        Self { span: rand::random(), ..self }
    }
}

fn field<'a, const BYTES: usize>(fields: &mut impl Iterator<Item = &'a str>) -> Option<[u8; BYTES]> {
    let (digits, mut bytes) = (fields.next()?, [0; BYTES]);
    hex::decode_to_slice(digits, &mut bytes).ok()?;
    (!digits.bytes().any(|digit| digit.is_ascii_uppercase())).then_some(bytes)
}

impl fmt::Display for TraceContext {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "00-{}-{}-{:02x}",
            hex::encode(self.trace),
            hex::encode(self.span),
            u8::from(self.is_sampled)
        )
    }
}

#[cfg(test)]
mod tests {
    use super::TraceContext;

    const GOOD: &str = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01";

    #[test]
    fn an_edited_traceparent_is_refused_or_passes_on_only_its_own_ids() {
        use rand::{RngExt, SeedableRng, rngs::StdRng};
        let (mut dice, mut read) = (StdRng::seed_from_u64(1), 0);
        let pieces = ["", "0", "f", "F", "g", "-", "+", " ", "é", "\r\n", "00", "-00"];
        for _ in 0..4000 {
            let mut parts = Vec::from_iter(GOOD.split_inclusive(|_| true));
            for _ in 0..dice.random_range(1..4) {
                parts[dice.random_range(0..GOOD.len())] = pieces[dice.random_range(0..pieces.len())];
            }
            let text = parts.concat();
            let Some(context) = TraceContext::parse(&text) else { continue };
            let passed_on = context.to_string();
            assert_eq!((&passed_on[2..53], passed_on.len()), (&text[2..53], GOOD.len()));
            assert_eq!(TraceContext::parse(&passed_on), Some(context));
            read += 1;
        }
        assert!((100..3900).contains(&read), "{read}");
    }

    #[test]
    fn only_a_whole_traceparent_is_read() {
        assert_eq!(TraceContext::parse(GOOD).unwrap().to_string(), GOOD);
        let later = format!("01{}-more", &GOOD[2..]);
        assert_eq!(TraceContext::parse(&later), TraceContext::parse(GOOD));
        let no_trace = format!("00-{}-0123456789abcdef-01", "0".repeat(32));
        for bad in [format!("{GOOD}-more"), format!("ff{}", &GOOD[2..]), GOOD.to_uppercase(), no_trace] {
            assert_eq!(TraceContext::parse(&bad), None, "{bad}");
        }
        for cut in 0..GOOD.len() {
            assert_eq!(TraceContext::parse(&GOOD[..cut]), None);
            assert_eq!(TraceContext::parse(&format!("{}é{}", &GOOD[..cut], &GOOD[cut + 1..])), None);
        }
    }
}
