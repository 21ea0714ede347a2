//! `rules`: the list of rules, or one rule's page.

use record::Stored;
use runbooks::{RuleId, RulePage};

use super::Ui;
use super::options::OverlayOption;
use super::prelude::*;

/// List the rules, or explain one: what it detects, its limit, when it misleads
#[derive(Args)]
#[command(after_help = "Example:\n  fabric-doctor rules raw-ber-high")]
pub(super) struct RulesArgs {
    /// The rule to explain
    id: Option<String>,
    #[command(flatten)]
    overlay: OverlayOption,
    #[command(flatten)]
    output: OutputOptions,
}

impl RulesArgs {
    pub fn run(&self) -> Result<Exit> {
        let (ui, runbooks) = (Ui::new(&self.output, true), self.overlay.load()?);
        let as_json = |id: &str, page: &RulePage| {
            let limits: Vec<_> = runbooks
                .limits
                .iter()
                .filter(|it| page.limits.contains(&it.name))
                .map(Stored::to_wire)
                .collect();
            serde_json::json!({
                "id": id, "hypothesis": page.hypothesis.to_wire(), "title": page.title, "detects": page.detects, "limits": limits,
                "misleads": page.misleads, "refuted_if": report::in_general(&page.procedure.refuted_if),
            })
        };
        if let Some(id) = &self.id {
            let page = runbooks.rules.get(&RuleId::named(id)).ok_or_else(|| {
                Error::usage(format!("no rule is called {id:?}"))
                    .hint("`fabric-doctor rules` lists them")
            })?;
            ui.result(&as_json(id, page), |screen| report::rule_page(screen, id, page, &runbooks))?;
        } else {
            let rules: Vec<_> =
                runbooks.rules.iter().map(|(id, page)| as_json(id.name(), page)).collect();
            ui.result(&serde_json::json!({ "rules": rules }), |screen| {
                report::rule_list(screen, &runbooks)
            })?;
        }
        Ok(Exit::Done)
    }
}
