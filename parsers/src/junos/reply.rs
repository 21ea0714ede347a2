//! One tree for both structured forms of a reply, XML and JSON.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer};

use crate::error::damaged;
use crate::sheet::Sheet;
use crate::{ParseError, json, number, spelling, xml};

/// An element, named without its namespace, which changes with each release.
#[derive(Default)]
pub(super) struct Node {
    name: String,
    text: String,
    children: Vec<Node>,
}

/// Whether the text is XML or JSON that has an element of this name.
pub(super) fn has(text: &str, element: &str) -> bool {
    text.match_indices(element).any(|(at, _)| {
        let (before, after) = (text.get(..at), text.get(at + element.len()..));
        before.is_some_and(|before| before.ends_with(['<', '"']))
            && after.is_some_and(|after| after.starts_with(['>', ' ', '/', '"', '\n']))
    })
}

impl Node {
    /// The reply, or `None` if it is plain text.
    pub fn parse(format: &'static str, text: &str) -> Result<Option<Self>, ParseError> {
        let xml = regex!(r"(?m)^[ \t]*<[a-z][a-z:-]*[ >]").find(text);
        let reply = if let Some(xml) = xml.and_then(|found| text.get(found.start()..)) {
            Self::from_xml(xml)
        } else if json::is_json(text) {
            Self::from_json(text)
        } else {
            return Ok(None);
        };
        reply.map(Some).map_err(|reason| damaged(format, reason))
    }

    fn from_xml(xml: &str) -> Result<Self, String> {
        // The wrapper takes in a prompt after the reply, and a copy that starts below the root.
        let xml = printable(xml).replace("]]>]]>", "");
        let wrapped = format!(r#"<reply xmlns:junos="junos" xmlns:xnm="xnm">{xml}</reply>"#);
        Ok(Self::from_element(xml::parse(&wrapped)?.root_element()))
    }

    fn from_element(element: roxmltree::Node) -> Self {
        // A temperature's text is rounded to whole degrees.
        let celsius = element.attributes().find(|attribute| attribute.name() == "celsius");
        let text = celsius.map(|celsius| celsius.value()).or(element.text());
        Self {
            name: element.tag_name().name().to_owned(),
            text: text.unwrap_or_default().trim().to_owned(),
            children: element
                .children()
                .filter(roxmltree::Node::is_element)
                .map(Self::from_element)
                .collect(),
        }
    }

    /// Junos can print a stray `{}` before the document, and raw control characters within it.
    fn from_json(text: &str) -> Result<Self, String> {
        let start = regex!(r#"\{\s*""#).find(text).and_then(|found| text.get(found.start()..));
        let document = printable(start.unwrap_or(text));
        Self::deserialize(&mut serde_json::Deserializer::from_str(&document))
            .map_err(|error| format!("its JSON is cut short or not valid ({error})"))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn children<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    pub fn all_children(&self) -> &[Self] {
        &self.children
    }

    /// The elements of this name at any depth, whatever wraps the reply.
    pub fn find(&self, name: &str) -> Vec<&Self> {
        let below = self.children.iter();
        below
            .flat_map(|child| if child.name == name { vec![child] } else { child.find(name) })
            .collect()
    }

    /// The text at a path such as `traffic-statistics/input-bytes`, or `""`. The empty path is this element.
    pub fn text(&self, path: &str) -> &str {
        if path.is_empty() {
            return &self.text;
        }
        let (name, rest) = path.split_once('/').unwrap_or((path, ""));
        let matching = self.children.iter().filter(|child| child.name == name);
        matching.map(|child| child.text(rest)).find(|text| !text.is_empty()).unwrap_or_default()
    }

    /// The first of these paths that has a text, or `""`.
    pub fn first_text(&self, paths: &[&str]) -> &str {
        paths.iter().map(|path| self.text(path)).find(|text| !text.is_empty()).unwrap_or_default()
    }

    pub fn count(&self, path: &str) -> Option<u64> {
        number::count(self.text(path))
    }

    /// Reads each physical interface on its port.
    pub fn each_port(&self, sheet: &mut Sheet, read: fn(&Self, &mut Sheet)) {
        for port in self.find("physical-interface") {
            if !port.text("name").is_empty() {
                sheet.on(port.text("name"));
                read(port, sheet);
            }
        }
    }
}

fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_ascii_control(), " ")
}

/// In JSON an element is `"name": [{"data": "text"}]`. A key may repeat, which a map would lose.
impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(JsonElement)
    }
}

struct JsonElement;

/// The name of a node that stands for a JSON array until its items are given their key.
const ARRAY: &str = "[]";

impl<'de> de::Visitor<'de> for JsonElement {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a Junos element")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        Ok(Node::default())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        Ok(Node { text: text.trim().to_owned(), ..Node::default() })
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Node, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        let mut array = Node { name: ARRAY.to_owned(), ..Node::default() };
        while let Some(item) = items.next_element()? {
            array.children.push(item);
        }
        Ok(array)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut members: A) -> Result<Node, A::Error> {
        let mut node = Node::default();
        while let Some((name, member)) = members.next_entry::<String, Node>()? {
            if name == "data" {
                node.text = member.text;
            } else {
                let name = spelling::shortened(&name);
                let items = if member.name == ARRAY { member.children } else { vec![member] };
                node.children
                    .extend(items.into_iter().map(|item| Node { name: name.to_owned(), ..item }));
            }
        }
        let celsius = node.text("attributes/junos:celsius").to_owned();
        Ok(if celsius.is_empty() { node } else { Node { text: celsius, ..node } })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(reply: &str) -> Vec<String> {
        let reply = Node::parse("test", reply).unwrap().unwrap();
        reply.find("t").iter().map(|node| node.text("").to_owned()).collect()
    }

    #[test]
    fn json_may_have_a_stray_object_control_characters_and_repeated_keys() {
        let reply = "{}\n{\"a\": [{\"t\": [{\"data\": \"x\u{1}y\"}], \"e\": [{\"data\": [null]}],
            \"t\": [{\"data\": \"39 degrees C\", \"attributes\": {\"junos:celsius\": \"38.6\"}}]}]}\n{master:0}";
        assert_eq!(texts(reply), ["x y", "38.6"]);
    }

    #[test]
    fn xml_may_be_wrapped_and_followed_by_a_prompt() {
        let reply = "<rpc-reply><multi-routing-engine-results><t junos:celsius=\"38.6\">39</t>\
            <t>\n up\n</t></multi-routing-engine-results></rpc-reply>\n{master:0}\nops@leaf07> ";
        assert_eq!(texts(reply), ["38.6", "up"]);
    }

    #[test]
    fn cut_or_endless_replies_are_damage() {
        let deep = "<a>/>".repeat(100_000);
        for reply in ["<rpc-reply><t>4</t>", "<rpc-reply><t>4</t></rpc-re", "{\"t\": [{\"da", &deep]
        {
            assert!(matches!(Node::parse("test", reply), Err(ParseError::Damaged { .. })));
        }
    }
}
