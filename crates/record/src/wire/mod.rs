//! Record format 1. Only these types are serialised, so a change elsewhere cannot change the format:
//! it stops compiling here. Fields may be added, and none is renamed or removed.
//! What each stored field means is said here, and so in the schema.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use basics::{Ber, Dbm, Delta, Gbps, PerSecond, Seconds, Share, Total};
use chrono::{DateTime, NaiveDateTime, Utc};
use evidence::CaptureId;
use fabric_doctor_parsers::{Index, Metric};
use runbooks::{LimitName, Reason, RuleId};
use serde::Serialize;

/// Raised when a record can no longer be read the old way.
pub const FORMAT: u32 = 1;

/// An internal type that a record holds.
pub trait Stored {
    type Wire: Serialize + PartialEq;

    fn to_wire(&self) -> Self::Wire;

    fn from_wire(wire: Self::Wire) -> Self;

    /// JSON has no NaN or infinity. Such a figure is left out where it may be.
    fn can_be_written(&self) -> bool {
        true
    }
}

/// Declares wire types, each with the internal type that it stands for, field for field.
/// A field that ends in `= default` is left out while it has its default value.
macro_rules! wire {
    () => {};
    (
        $(#[$meta:meta])* struct $name:ident = $own:path {
            $($(#[$field_meta:meta])* $field:ident: $type:ty $(= $default:ident)?,)*
        } $(except $unstored:ident)?
    ) => {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
        $(#[$meta])*
        pub struct $name {$(
            $(#[$field_meta])* $(#[serde($default, skip_serializing_if = "is_default")])?
            pub $field: $type,
        )*}

        impl Stored for $own {
            type Wire = $name;

            fn to_wire(&self) -> $name {
                $name { $($field: self.$field.to_wire()),* }
            }

            fn from_wire(wire: $name) -> Self {
                Self { $($field: Stored::from_wire(wire.$field),)* $($unstored: Default::default())? }
            }
        }
    };
    ($(#[$meta:meta])* enum $name:ident = $own:path { $($(#[$doc:meta])* $variant:ident),* $(,)? }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "kebab-case")]
        $(#[$meta])*
        pub enum $name { $($(#[$doc])* $variant),* }

        impl Stored for $own {
            type Wire = $name;

            fn to_wire(&self) -> $name {
                match self { $(Self::$variant => $name::$variant),* }
            }

            fn from_wire(wire: $name) -> Self {
                match wire { $($name::$variant => Self::$variant),* }
            }
        }
    };
    ($($(#[$meta:meta])* $kind:ident $name:ident = $own:path { $($body:tt)* })*) => {
        $(wire! { $(#[$meta])* $kind $name = $own { $($body)* } })*
    };
}

macro_rules! convert {
    ($(<$($item:ident),*> $own:ty => $wire:ty $(, where [$($bound:tt)*])?: |$it:ident| $to:expr, $from:expr;)*) => {$(
        impl<$($item: Stored),*> Stored for $own $(where $($bound)*)? {
            type Wire = $wire;

            fn to_wire(&self) -> $wire {
                let $it = self;
                $to
            }

            fn from_wire($it: $wire) -> Self {
                $from
            }
        }
    )*};
    ($($own:ty),*) => { convert! { $(<> $own => Self: |it| it.to_owned(), it;)* } };
}

convert!(bool, u16, u32, u64, usize, i32, String, PathBuf, DateTime<Utc>, NaiveDateTime);
convert!(Metric, Index, LimitName);
convert! {
    <> RuleId => String: |it| it.to_string(), Self::named(&it);
    <> Reason => String: |it| it.to_string(), Self::named(&it);
    <> Total => u64: |it| it.0, Self(it);
    <> Delta => u64: |it| it.0, Self(it);
    <> CaptureId => usize: |it| it.0, Self(it);
    <T> Box<T> => Box<T::Wire>: |it| Box::new(T::to_wire(it)), Box::new(T::from_wire(*it));
    <T> std::sync::Arc<T> => T::Wire: |it| T::to_wire(it), T::from_wire(it).into();
    <T> Vec<T> => Vec<T::Wire>:
        |it| it.iter().map(T::to_wire).collect(), it.into_iter().map(T::from_wire).collect();
    <T> Option<T> => Option<T::Wire>:
        |it| it.as_ref().filter(|it| it.can_be_written()).map(T::to_wire), it.map(T::from_wire);
    <T> BTreeSet<T> => BTreeSet<T::Wire>, where [T: Ord, T::Wire: Ord]:
        |it| it.iter().map(T::to_wire).collect(), it.into_iter().map(T::from_wire).collect();
    <K, V> BTreeMap<K, V> => BTreeMap<K::Wire, V::Wire>, where [K: Ord, K::Wire: Ord]:
        |it| it.iter().map(|(key, value)| (key.to_wire(), value.to_wire())).collect(),
        it.into_iter().map(|(key, value)| (K::from_wire(key), V::from_wire(value))).collect();
}

macro_rules! figures {
    ($($own:ident $(.$inner:tt)?),*) => {$(
        impl Stored for $own {
            type Wire = f64;

            fn to_wire(&self) -> f64 {
                if self$(.$inner)?.is_nan() { f64::MAX } else { self$(.$inner)?.clamp(f64::MIN, f64::MAX) }
            }

            fn from_wire(wire: f64) -> Self {
                $(let wire = Self { $inner: wire };)?
                wire
            }

            fn can_be_written(&self) -> bool {
                self$(.$inner)?.is_finite()
            }
        }
    )*};
}

figures!(f64, Seconds.0, Gbps.0, PerSecond.0, Share.0, Ber.0, Dbm.0);

mod captures;
mod diagnosis;
mod fleet;
mod incident;
mod job;
mod links;
mod node;
mod question;
mod retest;
mod traffic;

pub use captures::*;
pub use diagnosis::*;
pub use fleet::*;
pub use incident::*;
pub use job::*;
pub use links::*;
pub use node::{NODE_READER, write_node};

/// The version, and a fingerprint of the source: two builds of one version may judge differently.
pub const THIS_RELEASE: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("SOURCE_FINGERPRINT"));
pub use question::*;
pub use retest::*;
pub use traffic::*;

mod prelude {
    pub(super) use schemars::JsonSchema;
    pub(super) use serde::Deserialize;

    pub(super) use super::*;

    pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
        *value == T::default()
    }
}

#[cfg(test)]
mod tests {
    use basics::Ber;

    use super::Stored;

    #[test]
    fn any_number_survives_being_saved() {
        for number in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 5e-324, 1.1e-255, 0.1 + 0.2] {
            let figures = (number.to_wire(), Some(Ber(number)).to_wire());
            let saved = serde_json::to_string(&figures).unwrap();
            assert_eq!(serde_json::from_str::<(f64, Option<f64>)>(&saved).unwrap(), figures);
            assert_eq!(figures.1, Some(number).filter(|it| it.is_finite()));
        }
    }
}
