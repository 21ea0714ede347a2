//! Turns saved outputs into the evidence of one round.

mod catalogue;
mod gaps;

use std::path::PathBuf;

pub use gaps::add_gaps;

use crate::evidence::{Capture, Evidence, Ledger, Place, Question, Stage};
use crate::inventory::Inventory;
use crate::names::SafeName;
use crate::runbook::Runbooks;
use crate::saved_text;

/// Stands for a device or a port that the output does not name.
const UNNAMED: &str = "unnamed";

/// Reads one input, or an earlier and a later one: each a file, a folder, or `-` for stdin.
///
/// `command` is for output that stands under no prompt. In the question, `host` names the device
/// where the text does not, and `window` is the stated interval.
pub fn read(
    inputs: &[PathBuf],
    command: Option<&str>,
    question: Question,
    inventory: Inventory,
    runbooks: &Runbooks,
) -> anyhow::Result<Ledger> {
    let texts = inputs.iter().map(|path| Ok((path.display().to_string(), saved_text::read(path)?)));
    let pastes = texts.collect::<anyhow::Result<Vec<_>>>()?;
    let device = question.host.clone().unwrap_or_else(|| UNNAMED.to_owned());
    let port = command.and_then(port_in).unwrap_or(UNNAMED);
    let about = Place { device: device.clone(), port: port.to_owned() };
    let captures =
        pastes.into_iter().zip([Stage::Before, Stage::After]).map(|((file, text), stage)| {
            Capture {
                about: Some(about.clone()),
                file: Some(file),
                ..Capture::pasted(&device, command.unwrap_or_default(), stage, text)
            }
        });
    let question = Question { pasted: true, ..question };
    Ok(Ledger::new(Evidence {
        question,
        inventory,
        limits: runbooks.limits.clone(),
        captures: captures.collect(),
        ..Evidence::default()
    }))
}

/// The port that a command asks about: the word after the first of these that takes one.
fn port_in(command: &str) -> Option<&str> {
    let words: Vec<&str> = command.split_whitespace().take_while(|word| *word != "|").collect();
    let takes_a_port = ["-d", "--device", "-S", "-m", "-i", "--show-fec", "dev", "interface"];
    let candidates =
        words.windows(2).filter(|pair| takes_a_port.contains(&pair[0])).map(|pair| pair[1]);
    candidates
        .map(|name| name.trim_start_matches("/dev/mst/"))
        .find(|name| SafeName::new(name).is_ok())
}
