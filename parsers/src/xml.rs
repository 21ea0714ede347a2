//! Opens a tool's XML, unless that could overflow the stack or take very long.

use roxmltree::Document;

/// No tool nests this deep, and the XML parser recurses.
const MAX_DEPTH: usize = 40;
/// The parser compares each of a tag's attributes with all the others.
const LONGEST_TAG: usize = 4096;

/// The error is the reason why the output is damaged.
pub(crate) fn parse(xml: &str) -> Result<Document<'_>, String> {
    // Comments and quoted values are taken whole, since they can hold what looks like a tag's end.
    let markup = regex!(
        r#"(?s)<(?:!--.*?(?:-->|\z)|!\[CDATA\[.*?(?:\]\]>|\z)|\?.*?(?:\?>|\z)|(?:[^<>"']|"[^<"]*"|'[^<']*')*>?)"#
    );
    let tags = markup.find_iter(xml).map(|found| found.as_str());
    let mut depth = 0_usize;
    for tag in tags.filter(|tag| !tag.starts_with("<!") && !tag.starts_with("<?")) {
        if tag.starts_with("</") {
            depth = depth.saturating_sub(1);
        } else if !tag.ends_with("/>") {
            depth += 1;
        }
        if depth > MAX_DEPTH {
            return Err("its XML nests too deeply".to_owned());
        }
        if tag.len() > LONGEST_TAG {
            return Err("its XML has an overlong tag".to_owned());
        }
    }
    Document::parse(xml).map_err(|error| format!("its XML is cut short or not valid ({error})"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn depth_is_not_hidden_by_what_only_looks_like_an_end() {
        for level in
            ["<a>", "<a>/>", "<a b='/>'>", "<a><!--</a>-->", "<a><![CDATA[</a>]]>", "<a><?b </a>?>"]
        {
            let refusal = parse(&level.repeat(100_000)).unwrap_err();
            assert_eq!(refusal, "its XML nests too deeply", "{level}");
            parse(&(level.repeat(MAX_DEPTH) + &"</a>".repeat(MAX_DEPTH))).unwrap();
        }
    }

    #[test]
    fn elements_side_by_side_are_no_depth() {
        parse(&format!("<a>{}</a>", "<b/><c d=\"e\">f</c><!--<g>-->".repeat(100))).unwrap();
    }

    #[test]
    fn a_tag_of_endless_attributes_is_refused() {
        let attributes: Vec<_> = (0..1000).map(|n| format!("b{n}=''")).collect();
        let refusal = parse(&format!("<a {}/>", attributes.join(" "))).unwrap_err();
        assert_eq!(refusal, "its XML has an overlong tag");
    }
}
