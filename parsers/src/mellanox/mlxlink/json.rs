//! mlxlink's JSON as a tree that borrows its text, since a sweep reads thousands of them.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

const A_SECTIONS_ROWS: usize = 16;

pub(super) enum Node<'a> {
    /// A string, number or boolean, as the tool's text form would print it.
    Scalar(Cow<'a, str>),
    List(Vec<Node<'a>>),
    Object(Vec<(Node<'a>, Node<'a>)>),
}

impl<'a> Node<'a> {
    /// Takes a member out. What is not there is an empty list.
    pub fn take(&mut self, key: &str) -> Self {
        let Self::Object(members) = self else { return Self::List(Vec::new()) };
        let position =
            members.iter().position(|(name, _)| matches!(name, Self::Scalar(name) if name == key));
        position.map_or(Self::List(Vec::new()), |position| members.remove(position).1)
    }

    /// An object's members, or those of each object in a list.
    pub fn into_members(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        let objects = match self {
            Self::List(items) => items,
            object => vec![object],
        };
        let members = objects.into_iter().flat_map(|object| match object {
            Self::Object(members) => members,
            _ => Vec::new(),
        });
        members.map(|(key, value)| (key.into_text(), value))
    }

    /// A list, or an object's `values`, is joined with commas.
    pub fn into_text(mut self) -> Cow<'a, str> {
        match self {
            Self::Scalar(text) => text,
            Self::Object(_) => self.take("values").into_text(),
            Self::List(items) => {
                let mut joined = String::new();
                for (position, item) in items.into_iter().enumerate() {
                    joined.extend([if position == 0 { "" } else { "," }, &item.into_text()]);
                }
                joined.into()
            }
        }
    }
}

impl<'de> Deserialize<'de> for Node<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Builder)
    }
}

struct Builder;

macro_rules! printed {
    ($($visit:ident: $kind:ty),*) => {$(
        fn $visit<E: Error>(self, value: $kind) -> Result<Self::Value, E> {
            Ok(Node::Scalar(value.to_string().into()))
        }
    )*};
}

impl<'de> Visitor<'de> for Builder {
    type Value = Node<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    printed!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Node::Scalar(text.into()))
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(Node::List(Vec::new()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        // Most lists are a figure for each lane, and are only ever wanted joined.
        let (mut joined, mut others) = (None::<String>, Vec::new());
        while let Some(item) = list.next_element()? {
            match (item, &mut joined) {
                (Node::Scalar(text), Some(joined)) if others.is_empty() => {
                    joined.extend([",", &text])
                }
                (Node::Scalar(text), None) if others.is_empty() => {
                    joined.insert(String::with_capacity(48)).push_str(&text)
                }
                (item, _) => others.push(item),
            }
        }
        Ok(match joined.map(|joined| Node::Scalar(joined.into())) {
            Some(scalars) if others.is_empty() => scalars,
            scalars => Node::List(scalars.into_iter().chain(others).collect()),
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = map.next_entry::<Node<'de>, Node<'de>>()? {
            match (key, value) {
                // Nearly every list comes wrapped so, and needs no object of its own.
                (Node::Scalar(key), values @ Node::Scalar(_))
                    if key == "values" && members.is_empty() =>
                {
                    while map.next_entry::<IgnoredAny, IgnoredAny>()?.is_some() {}
                    return Ok(values);
                }
                member => {
                    if members.is_empty() {
                        members.reserve(A_SECTIONS_ROWS);
                    }
                    members.push(member)
                }
            }
        }
        Ok(Node::Object(members))
    }
}
