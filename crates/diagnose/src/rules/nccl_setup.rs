//! What the rules that read NCCL's set-up lines have in common.

use evidence::job::SettingKind;
use evidence::same_device;

use super::prelude::*;

/// A fault with the sentence `seen`, on a host that the logs show to be set up so.
pub(super) fn judge(
    fabric: &Fabric<'_>,
    kind: SettingKind,
    metric: &str,
) -> Option<(String, Outcome)> {
    let (logs, asked) = (fabric.logs()?, fabric.evidence.question.host.as_ref());
    let Some(setting) = logs.configuration.iter().find(|setting| setting.kind == kind) else {
        // Only set-up lines, which name each rank's NICs, can show that all is well.
        logs.ranks.iter().find(|rank| !rank.nics.is_empty())?;
        let outcome = Outcome::clear(Measure::at_most(metric, 0.0, "on no host", 0.0));
        return Some((asked.cloned().unwrap_or_default(), outcome));
    };
    let is_listed = |host: &&String| setting.hosts.iter().any(|listed| same_device(listed, host));
    let host = asked.filter(is_listed).or(setting.hosts.first())?;
    let others = match setting.host_count.saturating_sub(1) {
        0 => String::new(),
        1 => " and 1 other host".to_owned(),
        count => format!(" and {count} other hosts"),
    };
    let shown = format!("on {host}{others}");
    let measure = Measure::at_most(metric, setting.host_count as f64, shown, 0.0);
    Some((host.clone(), Outcome::clear(measure).with("quote", &setting.quote).fault(Reason::Seen)))
}
