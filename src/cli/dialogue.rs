//! The questions that the operator is asked at a terminal.

use diagnose::Assessment;
use diagnose::topology::LinkRole;
use dialoguer::console::{Term, measure_text_width};
use dialoguer::{Confirm, Input, Password, Select};
use evidence::{Cable, Symptom};
use runbooks::Role;

use super::error::{Error, Result};
use super::options;
use super::ui::SPINNER;
use crate::report::{port_namer, printable};

pub(super) fn host() -> Result<String> {
    name("Host to investigate")
}

/// The one question before reading. The job, its phase and its times come from flags and logs.
pub(super) fn symptom(symptom: &mut Symptom) -> Result<()> {
    if symptom.text.is_none() {
        symptom.text = optional("What is slow, and by how much? (Enter for a routine check)")?;
    }
    Ok(())
}

/// Asks only where no NIC's far end was found, and the operator could know it.
pub(super) fn correction(mapped: &Assessment) -> Result<Option<Cable>> {
    let nics: Vec<_> = mapped
        .links
        .iter()
        .filter(|link| link.part == LinkRole::Subject && link.near.role == Some(Role::Host))
        .map(|link| &link.near)
        .collect();
    let is_lost = mapped.links.iter().all(|link| link.far.is_none())
        && mapped.gaps.iter().any(|gap| gap.kind == evidence::GapKind::UnknownFarEnd);
    if nics.is_empty() || !is_lost || !confirm("No switch was found. Name its port?", false)? {
        return Ok(None);
    }
    let names = nics.iter().map(|nic| printable(&port_namer(mapped)(&nic.place())).into_owned());
    let chosen = if nics.len() == 1 {
        0
    } else {
        answered(Select::new().with_prompt("Which NIC").items(names).default(0).interact())?
    };
    let (switch, switch_port) = (name("Its switch")?, name("Its port on that switch")?);
    Ok(Some(Cable {
        host: nics[chosen].device.clone(),
        nic: nics[chosen].port.clone(),
        switch,
        switch_port,
        ..Cable::default()
    }))
}

/// The change that was really made, if the operator wants to retest now.
pub(super) fn change_to_retest() -> Result<Option<String>> {
    if !confirm("Retest now, once the change is made?", false)? {
        return Ok(None);
    }
    change().map(Some)
}

/// The root cause, if the operator wants to close now. The retest's result stands either way.
pub(super) fn cause() -> Option<String> {
    optional("To close the incident, say what was wrong (Enter leaves it open)").ok().flatten()
}

fn change() -> Result<String> {
    checked("What did you really change", options::words)
}

pub(super) fn confirm(question: &str, default: bool) -> Result<bool> {
    answered(
        Confirm::new().with_prompt(question).default(default).wait_for_newline(true).interact(),
    )
}

pub(super) fn password(device: &str) -> Option<String> {
    let prompt = format!("Password for {} (Enter to leave switches unread)", printable(device));
    let spinner = SPINNER.lock().ok()?.clone();
    let typed = spinner
        .suspend(|| Password::new().with_prompt(prompt).allow_empty_password(true).interact());
    typed.ok().filter(|password| !password.is_empty())
}

fn optional(question: &str) -> Result<Option<String>> {
    let answer = typed(question, Input::new().allow_empty(true))?;
    Ok(Some(answer).filter(|answer| !answer.is_empty()))
}

fn name(question: &str) -> Result<String> {
    checked(question, options::name)
}

/// Asks until the answer passes the check that its flag would get.
fn checked(question: &str, check: fn(&str) -> Result<String, String>) -> Result<String> {
    let passes = |text: &String| check(text.trim()).map(drop);
    typed(question, Input::new().validate_with(passes))
}

/// dialoguer repeats a finished line having wiped only its last row, so a long answer would show twice.
fn typed(question: &str, input: Input<'_, String>) -> Result<String> {
    let answer = answered(input.with_prompt(question).report(false).interact_text())?;
    let (terminal, line) = (Term::stderr(), format!("{question}: {answer}"));
    let rows_above = (measure_text_width(&line) - 1).checked_div(terminal.size().1.into());
    terminal.clear_last_lines(rows_above.unwrap_or_default()).ok();
    terminal.write_line(&line).ok();
    Ok(answer.trim().to_owned())
}

/// Ctrl-C or a closed terminal ends the dialogue, with the cursor put back.
fn answered<T>(answer: dialoguer::Result<T>) -> Result<T> {
    answer.map_err(|_| {
        let terminal = Term::stderr();
        terminal.show_cursor().and_then(|()| terminal.write_line("")).ok();
        Error::interrupted(None)
    })
}
