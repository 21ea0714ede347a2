//! Tells this product's words and the devices' from words that people wrote.

use std::collections::HashSet;
use std::sync::LazyLock;

use evidence::LEFT_OUT;
use regex::{Captures, Regex};
use runbooks::{Procedure, Runbooks};

static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\p{Alphabetic}0-9_]+").expect("a valid pattern"));

/// What tools' errors and people's changes say, beyond the words of the runbooks.
const COMMON: &str = "sudo sorry user password required terminal tty allowed execute sudoers \
    permission permitted denied privileges authorization root operation supported such directory \
    command found not invalid input syntax error failed unable cannot can t open umad ibwarn \
    ibpanic abi_version netlink sh bash e fixed nothing none wait reran rebooted bounced fiber";

/// The words that identify nobody, in lower case.
pub(super) struct Vocabulary(HashSet<String>);

impl Vocabulary {
    pub fn of_the_runbooks() -> Self {
        let runbooks = Runbooks::built_in();
        let mut known = Self(HashSet::new());
        let of_procedure = |known: &mut Self, it: &Procedure| {
            for text in it.steps.iter().chain(&it.restore).chain([&it.refuted_if]) {
                known.learn(text.as_str());
            }
        };
        for page in runbooks.rules.values() {
            of_procedure(&mut known, &page.procedure);
            known.learn(
                &[&*page.title, &page.detects, &page.misleads, page.exit.as_str()].join(" "),
            );
            page.says.values().for_each(|text| known.learn(text.as_str()));
        }
        runbooks.suspects.values().for_each(|it| of_procedure(&mut known, &it.procedure));
        runbooks.limits.iter().for_each(|limit| known.learn(&limit.source));
        known.learn(COMMON);
        known
    }

    pub fn learn(&mut self, text: &str) {
        self.0.extend(words_of(text));
    }

    pub fn knows(&self, word: &str) -> bool {
        let word = word.to_lowercase();
        let stems = ["", "s", "d", "ed", "ped", "ged", "ing"].map(|it| word.strip_suffix(it));
        let is_a_small_number = word.len() <= 3 && word.bytes().all(|it| it.is_ascii_digit());
        is_a_small_number
            || stems
                .into_iter()
                .flatten()
                .any(|stem| (stem.len() > 3 || stem == word) && self.0.contains(stem))
    }

    /// The text with none but known words.
    pub fn plain(&self, text: &str) -> String {
        without(text, |word| !self.knows(word))
    }
}

pub(super) fn words_of(text: &str) -> impl Iterator<Item = String> {
    WORD.find_iter(text).map(|word| word.as_str().to_lowercase())
}

/// Marks each run of the words that are to go, with the signs between them.
pub(super) fn without(text: &str, goes: impl Fn(&str) -> bool) -> String {
    static RUN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"{LEFT_OUT}(?:[^\p{{Alphabetic}}0-9]*{LEFT_OUT})+"))
            .expect("a valid pattern")
    });
    let marked = WORD.replace_all(text, |word: &Captures<'_>| {
        (if goes(&word[0]) { LEFT_OUT } else { &word[0] }).to_owned()
    });
    RUN.replace_all(&marked, LEFT_OUT).into_owned()
}
