//! What `check` found, with how to mend it.

use super::Screen;
use super::layout::{BAD, GOOD, UNSURE};
use crate::preflight::{Preflight, Standing};

pub fn preflight(screen: &mut Screen, preflight: &Preflight) {
    let (style, word, remark) = match preflight.status {
        Standing::Ok => (GOOD, "READY", "every read answered"),
        Standing::Limited => (UNSURE, "LIMITED", "an investigation will run, with gaps"),
        Standing::Failed => (BAD, "NOT READY", "an investigation cannot run"),
    };
    screen.headline(style, word, &preflight.host, remark);
    screen.blank();
    let rows = preflight.items.iter().map(|item| {
        let text = [Some(item.detail.as_str()), item.mend.as_deref()].into_iter().flatten();
        let text = match item.mend {
            Some(_) => text.map(|it| format!("{}.", it.trim_end_matches('.'))).collect(),
            None => text.map(str::to_owned).collect::<Vec<_>>(),
        };
        vec![item.topic.to_string(), item.status.to_string(), text.join(" ")]
    });
    screen.table(&["check", "status", "detail"], 2, rows);
    if let Some(rules) = preflight.sudoers.as_ref().filter(|_| preflight.lacks_sudo()) {
        screen.blank();
        screen.verbatim(rules);
    }
}
