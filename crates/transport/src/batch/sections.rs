//! Cuts a stream into sections, each closed by a line `MARK TRAILER`.

use memchr::memmem::Finder;

pub(super) struct Section {
    pub body: Vec<u8>,
    pub trailer: String,
}

pub(super) struct Sections {
    mark: Finder<'static>,
    /// All that has come since the last section closed.
    pub open: Vec<u8>,
    /// No mark begins in `open` before this.
    searched: usize,
}

impl Sections {
    pub fn new(mark: &str) -> Self {
        Self { mark: Finder::new(mark).into_owned(), open: Vec::new(), searched: 0 }
    }

    /// The sections that `bytes` close.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Section> {
        self.open.extend_from_slice(bytes);
        std::iter::from_fn(|| self.close()).collect()
    }

    fn close(&mut self) -> Option<Section> {
        let length = self.mark.needle().len();
        let Some(found) = self.mark.find(&self.open[self.searched..]) else {
            self.searched = self.open.len().saturating_sub(length);
            return None;
        };
        self.searched += found;
        let (body, rest) = self.open.split_at(self.searched);
        let newline = memchr::memchr(b'\n', rest)?;
        let trailer = String::from_utf8_lossy(&rest[length..newline]).into_owned();
        let section = Section { body: body.to_vec(), trailer };
        self.open.drain(..=self.searched + newline);
        self.searched = 0;
        Some(section)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const MARK: &str = "0123456789abcdef";

    proptest! {
        #[test]
        fn bodies_survive_any_chunking(bodies: [Vec<u8>; 3], chunk in 1..64_usize) {
            let closing = format!("{MARK} 0 1.5\n");
            let stream = bodies.join(closing.as_bytes());
            let mut sections = Sections::new(MARK);
            let closed: Vec<_> = stream.chunks(chunk).flat_map(|part| sections.feed(part)).collect();
            prop_assert!(closed.iter().all(|section| section.trailer == " 0 1.5"));
            let found = closed.into_iter().map(|section| section.body).chain([sections.open]);
            prop_assert_eq!(found.collect::<Vec<_>>(), bodies);
        }
    }
}
