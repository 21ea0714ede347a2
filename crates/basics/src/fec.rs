//! Forward error correction.

use serde::Deserialize;

/// A FEC mode, as readings spell it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Fec {
    None,
    Firecode,
    Rs,
    Rs272,
    Rs528,
    Rs544,
}

impl Fec {
    pub fn agrees_with(self, other: Self) -> bool {
        let reed_solomon = |fec| !matches!(fec, Self::None | Self::Firecode);
        self == other
            || ([self, other].contains(&Self::Rs) && reed_solomon(self) && reed_solomon(other))
    }
}
