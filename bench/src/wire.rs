//! Just enough HTTP/1.1, on reused buffers. A full client and server would cost as much as nginx does.

use std::{net::SocketAddr, str};

use anyhow::{Context, Result, bail, ensure};
use httparse::Status;
use memchr::memmem;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

const BUFFER_BYTES: usize = 128 << 10;
const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// A request or a response.
pub struct Message<'w> {
    pub head: &'w str,
    pub body: &'w [u8],
}

impl<'w> Message<'w> {
    pub fn header(&self, name: &str) -> Option<&'w str> {
        header(self.head, name)
    }

    pub fn expect_status(self, status: &str) -> Result<Self> {
        let line = self.head.lines().next().unwrap_or_default();
        ensure!(
            line.split(' ').nth(1) == Some(status),
            "{line:?} instead of {status}: {}",
            excerpt(self.body)
        );
        Ok(self)
    }
}

fn header<'h>(head: &'h str, name: &str) -> Option<&'h str> {
    head.lines().find_map(|line| {
        let (key, value) = line.split_at_checked(name.len())?;
        value.strip_prefix(':').filter(|_| key.eq_ignore_ascii_case(name)).map(str::trim)
    })
}

/// The start of a body, safe to print.
pub fn excerpt(body: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(body.get(..600).unwrap_or(body)))
}

/// One end of a connection.
pub struct Wire {
    stream: TcpStream,
    input: Vec<u8>,
    /// How much of `input` the current message has used.
    used: usize,
    head: String,
    chunks: Vec<u8>,
}

impl Wire {
    pub fn new(stream: TcpStream) -> Result<Self> {
        stream.set_nodelay(true)?;
        Ok(Self {
            stream,
            input: Vec::with_capacity(BUFFER_BYTES),
            used: 0,
            head: String::new(),
            chunks: Vec::new(),
        })
    }

    pub async fn connect(address: SocketAddr) -> Result<Self> {
        Self::new(TcpStream::connect(address).await.with_context(|| format!("cannot connect to {address}"))?)
    }

    pub async fn send(&mut self, message: &[u8]) -> Result<()> {
        Ok(self.stream.write_all(message).await?)
    }

    pub async fn receive(&mut self) -> Result<Message<'_>> {
        self.input.drain(..self.used);
        self.used = 0;
        let head_length =
            self.read_until(|input| Ok(memmem::find(input, b"\r\n\r\n").map(|at| at + 4))).await?;
        self.head.clear();
        self.head += str::from_utf8(self.input.get(..head_length).unwrap_or_default())?;
        self.used = head_length;
        if header(&self.head, "transfer-encoding").is_some() {
            self.read_chunks().await?;
            return Ok(Message { head: &self.head, body: &self.chunks });
        }
        let length: usize = header(&self.head, "content-length").map_or(Ok(0), str::parse)?;
        self.read_until(|input| Ok((input.len() >= length).then_some(()))).await?;
        self.used += length;
        Ok(Message { head: &self.head, body: self.input.get(head_length..self.used).unwrap_or_default() })
    }

    async fn read_chunks(&mut self) -> Result<()> {
        self.chunks.clear();
        loop {
            let (start, length) = self.read_until(whole_chunk).await?;
            let start = self.used + start;
            self.chunks.extend_from_slice(self.input.get(start..start + length).unwrap_or_default());
            self.used = start + length + 2;
            if length == 0 {
                return Ok(());
            }
        }
    }

    /// Reads until `find` sees what it wants in the unused input.
    async fn read_until<T>(&mut self, find: impl Fn(&[u8]) -> Result<Option<T>>) -> Result<T> {
        loop {
            if let Some(found) = find(self.input.get(self.used..).unwrap_or_default())? {
                return Ok(found);
            }
            ensure!(
                self.input.len() < MAX_MESSAGE_BYTES,
                "a message is longer than {MAX_MESSAGE_BYTES} bytes"
            );
            ensure!(self.stream.read_buf(&mut self.input).await? > 0, "the connection was closed");
        }
    }
}

/// Where a chunk's data starts and how long it is, once all of it and its line end have come.
fn whole_chunk(input: &[u8]) -> Result<Option<(usize, usize)>> {
    match httparse::parse_chunk_size(input) {
        Ok(Status::Complete((start, length))) => {
            let length = usize::try_from(length)?;
            Ok((input.len() - start >= length.saturating_add(2)).then_some((start, length)))
        }
        Ok(Status::Partial) => Ok(None),
        Err(_) => bail!("a chunk has no valid size"),
    }
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn messages_are_framed_however_they_arrive() {
        let stream = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n3;x\r\ncde\r\n0\r\n\r\n\
                      HTTP/1.1 403 Forbidden\r\nContent-Length: 2\r\n\r\nno";
        for piece in [1, 7, stream.len()] {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let mut sender = Wire::connect(listener.local_addr().unwrap()).await.unwrap();
            let mut wire = Wire::new(listener.accept().await.unwrap().0).unwrap();
            tokio::spawn(async move {
                for bytes in stream.as_bytes().chunks(piece) {
                    sender.send(bytes).await.unwrap();
                    tokio::task::yield_now().await;
                }
            });
            assert_eq!(wire.receive().await.unwrap().expect_status("200").unwrap().body, b"abcde");
            let refusal = wire.receive().await.unwrap().expect_status("200").err().unwrap();
            assert_eq!(refusal.to_string(), r#""HTTP/1.1 403 Forbidden" instead of 200: "no""#);
            assert!(wire.receive().await.is_err());
        }
    }
}
