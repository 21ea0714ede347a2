//! What a vendor's folder gives the registry.

use crate::{ParseError, Reading};

/// One output of one tool, in all its spellings (text, JSON, XML).
pub(crate) struct Format {
    /// Names the source of a counter in records and runbooks, so it never changes.
    pub name: &'static str,
    /// Whether a command line asks for this output. It settles ties and admits grep fragments.
    pub asked_by: fn(command: &str) -> bool,
    /// Whether the text has marks that only this output has. It runs on every text: keep it cheap.
    pub recognises: fn(text: &str) -> bool,
    /// No readings means a well-formed report of nothing, such as an empty neighbour table.
    pub parse: fn(text: &str) -> Result<Vec<Reading>, ParseError>,
}

/// One vendor's or one tool family's formats.
pub(crate) struct Vendor {
    pub formats: &'static [Format],
    /// The message, if the text is one of this vendor's errors.
    pub error_in: fn(text: &str) -> Option<String>,
}
