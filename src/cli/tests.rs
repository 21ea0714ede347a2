//! The examples in `--help` and in the manual are command lines that this release takes.

use clap::{CommandFactory, Parser};

use super::Cli;

/// The words of each `fabric-doctor` command in a text, up to any pipe or comment.
fn examples(text: &str) -> Vec<Vec<String>> {
    let text = text.replace("\\\n", " ");
    let lines = text.lines().map(str::trim).filter(|line| line.starts_with("fabric-doctor "));
    let words = |line| {
        let words = shlex::split(line).unwrap_or_else(|| panic!("{line}")).into_iter();
        words.take_while(|word| !word.starts_with(['|', '>', '<', '&'])).collect()
    };
    lines.map(words).collect()
}

fn assert_are_taken(examples: &[Vec<String>], place: &str) {
    for words in examples {
        let error = Cli::try_parse_from(words).err().map(|error| error.to_string());
        assert_eq!(error, None, "{words:?} in {place}");
    }
}

#[test]
fn every_help_has_an_example_that_parses() {
    let cli = Cli::command();
    for command in cli.get_subcommands().chain([&cli]) {
        let (name, help) = (command.get_name(), command.get_after_help().map(ToString::to_string));
        let help = help.unwrap_or_default();
        assert!(help.starts_with("Example") && help.contains(name), "{name} has no example");
        let wrapped = help.lines().find(|line| line.len() > 80);
        assert_eq!(wrapped, None, "80 columns would break it into two commands");
        assert_are_taken(&examples(&help), name);
    }
}

#[test]
fn every_command_in_the_manual_parses() {
    let mut count = 0;
    for page in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap() {
        let page = page.unwrap().path();
        let text = std::fs::read_to_string(&page).unwrap_or_default();
        for block in text.split("```").skip(1).step_by(2).map(examples) {
            assert_are_taken(&block, &page.display().to_string());
            count += block.len();
        }
    }
    assert!(count > 20, "only {count} commands were found");
}
