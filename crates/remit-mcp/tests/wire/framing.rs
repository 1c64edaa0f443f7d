//! Properties of the two framings, under any chunking.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use remit_mcp::wire::{Decoder, Frame, LineDecoder, SseDecoder};

const LIMIT: usize = 40;

/// `None` stands for a frame that was too long.
fn decode(mut decoder: impl Decoder, mut stream: &[u8], sizes: &[usize]) -> Vec<Option<String>> {
    let mut frames = Vec::new();
    for size in sizes.iter().cycle() {
        let mut chunk;
        (chunk, stream) = stream.split_at(stream.len().min(*size));
        frames.extend(std::iter::from_fn(|| decoder.decode(&mut chunk)));
        if stream.is_empty() {
            break;
        }
    }
    frames.extend(decoder.finish());
    let text = |frame| match frame {
        Frame::Whole(bytes) => Some(String::from_utf8(bytes).unwrap()),
        Frame::TooLong(_) => None,
    };
    frames.into_iter().map(text).collect()
}

fn expected(messages: impl Iterator<Item = String>) -> Vec<Option<String>> {
    let wanted = messages.filter(|text| text.len() > LIMIT || !text.trim_ascii().is_empty());
    wanted.map(|text| (text.len() <= LIMIT).then_some(text)).collect()
}

fn event() -> impl Strategy<Value = (Vec<String>, &'static str, &'static str)> {
    let noise =
        select(vec![": data: x", "event: message", "id: 7", "retry: 1", "datum: x", "data x", " data: x"]);
    (vec("[a-zé :{}]{0,16}", 1..4), noise, select(vec!["\n", "\r", "\r\n"]))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn lines_come_out_as_they_went_in(lines in vec("[a-zé \r{}]{0,50}", 0..8), sizes in vec(1..64usize, 1..6)) {
        let decoded = decode(LineDecoder::new(LIMIT), lines.join("\n").as_bytes(), &sizes);
        prop_assert_eq!(decoded, expected(lines.into_iter()));
    }

    #[test]
    fn f3_events_come_out_as_they_went_in(events in vec(event(), 0..6), mark in any::<bool>(), sizes in vec(1..64usize, 1..6)) {
        let mut stream = String::from(if mark { "\u{feff}" } else { "" });
        for (data, noise, end) in &events {
            stream.extend(data.iter().map(|line| format!("data: {line}{end}{noise}{end}")));
            stream.push_str(end);
        }
        let decoded = decode(SseDecoder::new(LIMIT), stream.as_bytes(), &sizes);
        prop_assert_eq!(decoded, expected(events.iter().map(|(data, ..)| data.join("\n"))));
    }
}
