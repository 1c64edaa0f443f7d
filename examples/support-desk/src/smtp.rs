//! Just enough of an SMTP server to put each mail in the outbox, as it was encoded.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::{Desk, Mail};

const MOST_BYTES: u64 = 1 << 20;

impl Desk {
    /// Serves for good. It asks for no credential, so the listener belongs on loopback.
    pub async fn serve_smtp(self, listener: TcpListener) -> io::Result<()> {
        loop {
            tokio::spawn(self.clone().converse(listener.accept().await?.0));
        }
    }

    async fn converse(self, socket: TcpStream) -> io::Result<()> {
        let (input, mut output) = socket.into_split();
        let mut lines = BufReader::new(input.take(MOST_BYTES)).lines();
        let (mut sender, mut recipients) = (String::new(), Vec::new());
        output.write_all(b"220 desk\r\n").await?;
        while let Some(line) = lines.next_line().await? {
            let address = line.split(['<', '>']).nth(1).unwrap_or_default().to_owned();
            match line.split(' ').next().unwrap_or_default().to_ascii_uppercase().as_str() {
                "EHLO" | "HELO" => {}
                "MAIL" => (sender, recipients) = (address, Vec::new()),
                "RCPT" => recipients.push(address),
                "DATA" => {
                    output.write_all(b"354 go on\r\n").await?;
                    let mut message = String::new();
                    loop {
                        match lines.next_line().await?.ok_or(io::ErrorKind::UnexpectedEof)?.as_str() {
                            "." => break,
                            line => message.extend([line.strip_prefix('.').unwrap_or(line), "\n"]),
                        }
                    }
                    self.journal.send(&mail(&sender, &recipients, &message))?;
                }
                "QUIT" => return output.write_all(b"221 bye\r\n").await,
                // Hanging up also turns away a web page's request.
                _ => return output.write_all(b"421 not understood\r\n").await,
            }
            output.write_all(b"250 ok\r\n").await?;
        }
        Ok(())
    }
}

fn mail(sender: &str, recipients: &[String], message: &str) -> Mail {
    let (headers, body) = message.split_once("\n\n").unwrap_or((message, ""));
    Mail {
        tenant: sender.to_owned(),
        to: recipients.join(", "),
        subject: headers
            .lines()
            .find_map(|line| line.strip_prefix("Subject: "))
            .unwrap_or_default()
            .to_owned(),
        body: body.trim_end().to_owned(),
        attachments: Vec::new(),
        invoices: Vec::new(),
    }
}
