//! What `check` found, with how to mend it.

use diagnose::capitalised;
use sources::preflight::{ItemStatus, Preflight};

use super::Screen;
use super::layout::{BAD, GOOD, UNSURE};

pub fn preflight(screen: &mut Screen, preflight: &Preflight) {
    let (style, word, remark) = match preflight.status {
        ItemStatus::Ok => (GOOD, "READY", "every read answered"),
        ItemStatus::Limited => (UNSURE, "LIMITED", "an investigation will run, with gaps"),
        ItemStatus::Failed => (BAD, "NOT READY", "an investigation cannot run"),
    };
    screen.headline(style, word, &preflight.host, remark);
    screen.blank();
    let rows = preflight.items.iter().map(|item| {
        // A mend may end in a command to copy, so it gets no full stop here.
        let text = match &item.mend {
            Some(mend) => format!("{}. {}", item.detail.trim_end_matches('.'), capitalised(mend)),
            None => item.detail.clone(),
        };
        vec![item.topic.to_string(), item.status.to_string(), text]
    });
    screen.table(&["check", "status", "detail"], 2, rows);
    if let Some(rules) = preflight.sudoers.as_ref().filter(|_| preflight.lacks_sudo()) {
        screen.blank();
        screen.verbatim(rules);
    }
}
