//! `RuleId` and `Reason`: a variant for each rule in `rules/*.toml`, and for each key of its `says`.

use std::fmt;

use serde::{Deserialize, Deserializer};

macro_rules! ids {
    ($type:ident: $($variant:ident = $name:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $type {
            $($variant,)*
            /// One that no runbook of this release has, as in another release's record.
            Unlisted(&'static str),
        }

        impl $type {
            pub fn named(name: &str) -> Self {
                match name {
                    $($name => Self::$variant,)*
                    other => Self::Unlisted(other.to_owned().leak()),
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Unlisted(name) => name,
                }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.name())
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(name: D) -> Result<Self, D::Error> {
                Ok(Self::named(&String::deserialize(name)?))
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/ids.rs"));
