//! Picks the script's messages out of a stream that may also hold a profile's chatter.
//!
//! A message is a line `MARK LENGTH HEADER`, then LENGTH bytes of body, then `MARK` again.

use crate::transport::OUTPUT_CAP;

const LONGEST_HEADER: usize = 256;
/// The cap, the byte that shows it was passed, and the script's closing dot.
const LONGEST_BODY: usize = OUTPUT_CAP + 2;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Message {
    pub header: String,
    pub body: Vec<u8>,
}

pub(super) struct Decoder {
    mark: String,
    buffer: Vec<u8>,
    /// The header and length of the body that is arriving.
    open: Option<(String, usize)>,
}

impl Decoder {
    pub fn new(mark: String) -> Self {
        Self { mark, buffer: Vec::new(), open: None }
    }

    pub fn is_mid_message(&self) -> bool {
        self.open.is_some()
    }

    /// The messages that `bytes` complete.
    pub fn feed(&mut self, mut bytes: &[u8]) -> Vec<Message> {
        let mut messages = Vec::new();
        while !bytes.is_empty() {
            if let Some((header, length)) = self.open.take() {
                let missing = (length + self.mark.len()).saturating_sub(self.buffer.len());
                let (part, rest) = bytes.split_at(missing.min(bytes.len()));
                self.buffer.extend_from_slice(part);
                bytes = rest;
                if part.len() < missing {
                    self.open = Some((header, length));
                    break;
                }
                let mut body = std::mem::take(&mut self.buffer);
                // Anything else means that a stray writer got into the body.
                if body.ends_with(self.mark.as_bytes()) {
                    body.truncate(length);
                    // It is kept for the whole run.
                    body.shrink_to_fit();
                    messages.push(Message { header, body });
                }
            } else {
                let newline = bytes.iter().position(|byte| *byte == b'\n');
                let (part, rest) = bytes.split_at(newline.map_or(bytes.len(), |at| at + 1));
                self.buffer.extend_from_slice(part);
                self.buffer.truncate(LONGEST_HEADER);
                bytes = rest;
                if newline.is_some() {
                    self.open = self.buffered_header();
                    self.buffer.clear();
                }
            }
        }
        messages
    }

    /// The message that the stream ended in, as far as it came.
    pub fn take_unfinished(&mut self) -> Option<Message> {
        let (header, length) = self.open.take()?;
        let mut body = std::mem::take(&mut self.buffer);
        body.truncate(length.saturating_sub(1));
        Some(Message { header, body })
    }

    fn buffered_header(&self) -> Option<(String, usize)> {
        let line = str::from_utf8(self.buffer.strip_prefix(self.mark.as_bytes())?).ok()?;
        let (length, header) = line.trim().split_once(' ')?;
        let length = length.parse().ok().filter(|length| *length <= LONGEST_BODY)?;
        Some((header.to_owned(), length))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const MARK: &str = "0123456789abcdef";

    fn framed(header: &str, body: &[u8]) -> Vec<u8> {
        [format!("\n{MARK} {} {header}\n", body.len()).as_bytes(), body, MARK.as_bytes()].concat()
    }

    proptest! {
        #[test]
        fn bodies_survive_any_noise_and_chunking(
            noise: Vec<u8>,
            body: Vec<u8>,
            chunk in 1..64_usize,
        ) {
            // Even a body that holds a whole message stays a body.
            let body = [body, framed("exit 0 0", b"")].concat();
            let stream = [noise.clone(), framed("stdout 0", &body), noise].concat();
            let mut decoder = Decoder::new(MARK.into());
            let messages: Vec<_> = stream.chunks(chunk).flat_map(|part| decoder.feed(part)).collect();
            prop_assert_eq!(messages, [Message { header: "stdout 0".into(), body }]);
        }
    }

    #[test]
    fn a_body_with_stray_bytes_in_it_is_dropped() {
        let stream = format!("\n{MARK} 3 stdout 0\nab-stray-c{MARK}\n");
        assert_eq!(Decoder::new(MARK.into()).feed(stream.as_bytes()), []);
    }
}
