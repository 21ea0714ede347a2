//! A site's own limits, procedures and metric names, laid over the built-in ones. It cannot add commands.

use std::collections::BTreeMap;

use anyhow::{Context, anyhow, bail};
use basics::{Gbps, hinted};
use serde::Deserialize;
use toml::Spanned;

use super::exporter::check_label;
use super::toml_text::{line_at, parse_toml};
use super::{Exporter, Limit, LimitName, Procedure, Runbooks, Template};

/// The blanks that every finding can fill.
const COMMON_BLANKS: [&str; 3] = ["port", "far", "link"];

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
struct Overlay {
    limit: Vec<Spanned<Limit>>,
    rule: BTreeMap<Spanned<String>, SiteProcedure>,
    suspect: BTreeMap<Spanned<String>, SiteProcedure>,
    host_labels: Vec<Spanned<String>>,
    exporter: Vec<Spanned<Exporter>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SiteProcedure {
    steps: Option<Vec<Template>>,
    refuted_if: Option<Template>,
    restore: Option<Vec<Template>>,
}

impl Runbooks {
    /// Lays one file of the site over these runbooks.
    pub fn overlay(&mut self, file: &str, text: &str) -> anyhow::Result<()> {
        let overlay: Overlay = parse_toml(file, text)?;
        let at =
            |span: std::ops::Range<usize>| format!("{file}, line {}", line_at(text, span.start));
        for limit in overlay.limit {
            check(limit.get_ref()).with_context(|| at(limit.span()))?;
            self.limits.push(Limit { site_file: Some(file.to_owned()), ..limit.into_inner() });
        }
        for (id, site) in overlay.rule {
            let unknown = || {
                anyhow!(hinted(
                    format!("no rule is called `{id}`"),
                    "`fabric-doctor rules` lists them"
                ))
            };
            let page = self.rules.get_mut(&super::RuleId::named(id.get_ref())).ok_or_else(unknown);
            page.and_then(|page| site.replace(&mut page.procedure))
                .with_context(|| at(id.span()))?;
        }
        if !(overlay.host_labels.is_empty() && overlay.exporter.is_empty()) {
            let mut all = self.exporters().clone();
            for label in overlay.host_labels.into_iter().rev() {
                check_label(label.get_ref()).with_context(|| at(label.span()))?;
                all.host_labels.insert(0, label.into_inner());
            }
            for own in overlay.exporter.into_iter().rev() {
                let mut labels = own.get_ref().host_labels.iter();
                labels.try_for_each(|it| check_label(it)).with_context(|| at(own.span()))?;
                all.exporter.retain(|known| known.id != own.get_ref().id);
                all.exporter.insert(0, own.into_inner());
            }
            self.exporters = Some(all);
        }
        let known = self.suspects.keys().cloned().collect::<Vec<_>>().join(", ");
        for (id, site) in overlay.suspect {
            let unknown = || {
                anyhow!(hinted(
                    format!("no suspect is called `{id}`"),
                    format!("expected one of {known}")
                ))
            };
            let suspect = self.suspects.get_mut(id.get_ref()).ok_or_else(unknown);
            suspect
                .and_then(|suspect| site.replace(&mut suspect.procedure))
                .with_context(|| at(id.span()))?;
        }
        Ok(())
    }
}

/// A value in the wrong unit would switch a rule off, and nothing would say so.
fn check(limit: &Limit) -> anyhow::Result<()> {
    let Limit { name, value, .. } = limit;
    if !value.is_finite() || (*value <= 0.0 && *name != LimitName::DarkDbm) {
        bail!("the value of {name} must be a number above 0");
    }
    if name.is_a_fraction() && *value > 1.0 {
        bail!(hinted(
            format!("{name} is a fraction of 1, so it cannot be {value}"),
            "write it as 0.05 or 1e-4"
        ));
    }
    if limit.source.trim().is_empty() {
        bail!("`source` must say who set {name}");
    }
    limit.speed_gbps.map_or(Ok(()), check_speed)
}

/// ethtool prints Mb/s, and a speed copied from it would make every link look slow.
pub fn check_speed(Gbps(speed): Gbps) -> anyhow::Result<()> {
    anyhow::ensure!(
        speed > 0.0 && speed < 10_000.0,
        hinted(format!("speed_gbps cannot be {speed}"), "write it in Gb/s, such as 400")
    );
    Ok(())
}

impl SiteProcedure {
    fn replace(self, procedure: &mut Procedure) -> anyhow::Result<()> {
        let texts = self.steps.iter().chain(&self.restore).flatten().chain(&self.refuted_if);
        if let Some(blank) =
            texts.flat_map(Template::blanks).find(|blank| !COMMON_BLANKS.contains(blank))
        {
            bail!(hinted(
                format!("nothing fills {{{blank}}}"),
                "a procedure can use {port}, {far} and {link}"
            ));
        }
        if self.steps.as_ref().is_some_and(Vec::is_empty) {
            bail!("`steps` needs at least one step");
        }
        let Procedure { steps, refuted_if, restore } = procedure.clone();
        *procedure = Procedure {
            steps: self.steps.unwrap_or(steps),
            refuted_if: self.refuted_if.unwrap_or(refuted_if),
            restore: self.restore.unwrap_or(restore),
        };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use basics::Fec;

    use super::*;
    use crate::{LinkKind, limit_for};

    fn overlaid(text: &str) -> anyhow::Result<Runbooks> {
        let mut runbooks = Runbooks::built_in().clone();
        runbooks.overlay("site.toml", text).map(|()| runbooks)
    }

    #[test]
    fn the_example_overlay_applies_by_speed_fec_and_part() {
        let runbooks = overlaid(include_str!("../../fixtures/site/runbooks/site.toml")).unwrap();
        let raw_ber = |speed, part_number| {
            let link = LinkKind { speed: Some(Gbps(speed)), fec: Some(Fec::Rs544), part_number };
            limit_for(&runbooks.limits, LimitName::RawBer, || link).unwrap().value.to_string()
        };
        assert_eq!(raw_ber(200.0, None), "0.00024");
        assert_eq!(raw_ber(400.0, None), "0.0001");
        assert_eq!(raw_ber(400.0, Some("example-dr4")), "0.00005");
        assert!(runbooks.suspects["fibre"].procedure.steps[0].as_str().contains("smart-hands"));
    }

    #[test]
    fn a_site_may_restate_any_built_in_limit() {
        for limit in &Runbooks::built_in().limits {
            assert!(check(limit).is_ok(), "{limit:?}");
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_file_and_line() {
        for (text, line, word) in [
            ("[[limit]]\nname = \"raw-ber\"\nvalu = 1\n", 3, "valu"),
            ("[[limit]]\nname = \"raw-br\"\n", 2, "raw-br"),
            ("\n[[limit]]\nname = \"drops\"\nvalue = nan\nsource = \"x\"\n", 2, "above 0"),
            ("[[limit]]\nname = 'paused-share'\nvalue = 5\nsource = 'x'", 1, "0.05"),
            ("[[limit]]\nname = 'raw-ber'\nvalue = 1e4\nsource = 'x'", 1, "1e-4"),
            ("[[limit]]\nname = 'drops'\nvalue = 5\nsource = ' '", 1, "who set drops"),
            ("[[limit]]\nname = 'drops'\nvalue = 5\nsource = 'x'\nspeed_gbps = 4e5", 1, "Gb/s"),
            ("\n\n[rule.link-flaping]\nsteps = [\"x\"]\n", 3, "link-flaping"),
            ("[suspect.fibre]\nsteps = [\"clean {prot}\"]\n", 1, "{prot}"),
            ("[[read]]\ntry = [\"reboot\"]\n", 1, "read"),
        ] {
            let error = overlaid(text).unwrap_err();
            let message = format!("{error:#} {:?}", error.downcast_ref::<basics::Hinted>());
            assert!(message.starts_with(&format!("site.toml, line {line}:")), "{message}");
            assert!(message.contains(word), "{message}");
        }
    }
}
