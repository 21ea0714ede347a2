//! What `verify` found, and what it had to take on trust.

use record::{Disagreement, THIS_RELEASE, Verification, VerifyStatus};

use super::Screen;
use super::layout::{BAD, GOOD, UNSURE};

const MOST_NAMED: usize = 8;

pub fn verification(screen: &mut Screen, found: &Verification, digest: &str) {
    let writer = match found.other_releases.iter().cloned().collect::<Vec<_>>().join(" and ") {
        builds if builds.is_empty() => "another build".to_owned(),
        builds => format!("build {builds}"),
    };
    let hashes = match found.captures {
        1 => "The one capture matches its hash".to_owned(),
        captures => format!("All {captures} captures match their hashes"),
    };
    let (style, word, statement) = match found.result {
        VerifyStatus::Holds => (
            GOOD,
            "HOLDS",
            format!(
                "{hashes}, and every reading, delta, finding and verdict follows from the raw output."
            ),
        ),
        VerifyStatus::JudgedDifferently => (
            UNSURE,
            "CANNOT CONFIRM",
            format!(
                "{hashes}, and the summary agrees with the rounds. But {writer} wrote some or all of it, and this one, {THIS_RELEASE}, cannot confirm what is named below. Verify it with the build that wrote it, or compare the digest with one that you trust."
            ),
        ),
        VerifyStatus::DoesNotHold if found.altered.is_empty() => (
            BAD,
            "DOES NOT HOLD",
            format!(
                "{hashes}, but what is named below does not follow from the rest. Either it was edited, or a capture was edited and hashed again."
            ),
        ),
        VerifyStatus::DoesNotHold => {
            (BAD, "DOES NOT HOLD", "The raw output is not what was captured.".to_owned())
        }
    };
    screen.headline(style, word, &found.id, "");
    screen.blank();
    screen.paragraph(&statement);
    screen.blank();
    screen.labelled("Digest", digest);
    let altered = found
        .altered
        .iter()
        .map(|capture| format!("{} ({}) does not match its SHA-256", capture.path, capture.about));
    list(screen, "Altered", altered.collect());
    list(screen, "Unfounded", found.unfounded.iter().map(in_words).collect());
    list(screen, "Differs", found.judged_differently.iter().map(in_words).collect());
    screen.list("Not checked", &found.not_recomputed, usize::MAX);
}

fn list(screen: &mut Screen, label: &str, mut items: Vec<String>) {
    if items.len() > MOST_NAMED {
        let rest = items.split_off(MOST_NAMED).len();
        items.push(format!("and {rest} more, which --format json lists"));
    }
    screen.list(label, &items, usize::MAX);
}

fn in_words(Disagreement { path, about, recorded, recomputed }: &Disagreement) -> String {
    if let Some(round) = path.strip_suffix(".seal") {
        return match recorded.as_str() {
            "null" => format!("{round} has no seal, which would vouch for {about}"),
            _ => format!("{path} does not match {about}"),
        };
    }
    let about = if about.is_empty() { String::new() } else { format!(" ({about})") };
    format!("{path}{about} is {recorded}; recomputed, it is {recomputed}")
}
