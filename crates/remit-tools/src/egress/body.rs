//! Reading a response's body within a bound, before and after decompression.

use std::io::Read;

use bytes::Bytes;
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, HeaderMap};
use hyper::body::Incoming;
use remit_budget::{Meter, Unread, read_body};

use super::Failure;

const INFLATED_AT_ONCE: usize = 64 << 10;

pub(super) async fn read(body: Incoming, most: usize) -> Result<Bytes, Failure> {
    read_body(body, most, Meter::new()).await.map_err(|cause| match cause {
        Unread::TooLarge => Failure::TooLarge(most),
        Unread::Broken => Failure::Broken,
        Unread::Spent(spent) => Failure::Spent(spent),
    })
}

/// Undoes one layer of compression. More layers would multiply, and no honest server sends them.
pub(super) async fn decompress(headers: &mut HeaderMap, body: Bytes, most: usize) -> Result<Bytes, Failure> {
    let codings = headers.get_all(CONTENT_ENCODING).iter();
    let codings: Vec<_> = codings.map(|coding| coding.as_bytes().to_ascii_lowercase()).collect();
    let mut decoder: Box<dyn Read + Send> = match codings.join(&b',').as_slice() {
        _ if body.is_empty() => return Ok(body),
        b"" | b"identity" => return Ok(body),
        b"gzip" | b"x-gzip" => Box::new(MultiGzDecoder::new(std::io::Cursor::new(body))),
        b"deflate" => Box::new(ZlibDecoder::new(std::io::Cursor::new(body))),
        _ => return Err(Failure::Undecodable),
    };
    headers.remove(CONTENT_ENCODING);
    headers.remove(CONTENT_LENGTH);
    let (mut plain, mut meter) = (Vec::new(), Meter::new());
    let inflate = move || loop {
        match decoder.by_ref().take(INFLATED_AT_ONCE as u64).read_to_end(&mut plain) {
            Ok(_) if plain.len() > most => return Err(Failure::TooLarge(most)),
            Ok(0) => return Ok(plain.into()),
            Ok(_) => meter.reach(plain.len()).map_err(Failure::Spent)?,
            Err(_) => return Err(Failure::Undecodable),
        }
    };
    remit_budget::compute(inflate).await.map_err(|_| Failure::Undecodable)?
}
