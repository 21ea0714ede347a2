//! Which signs a site records, and what would add each of the others.

use anyhow::Result;
use evidence::Past;
use fabric_doctor_parsers::Family;
use serde::Serialize;

use super::History;
use super::host::is_given;

#[derive(Debug, Serialize)]
pub struct Recorded {
    pub signs: Vec<RecordedSign>,
}

#[derive(Debug, Serialize)]
pub struct RecordedSign {
    pub what: String,
    /// The link layer that has it, if only one does.
    pub layer: Option<String>,
    /// The exporters that give it. With none, it is not recorded.
    pub exporters: Vec<String>,
    pub how: String,
}

impl History<'_> {
    /// With a host, only the series that it has itself in that time count.
    pub fn recorded(&self, host: Option<&str>, past: Past) -> Result<Recorded> {
        let mut given = Vec::new();
        for listed in &self.directory.exporters {
            let exporter = listed.exporter;
            let names: Vec<&str> = listed.names.iter().map(String::as_str).collect();
            let own = match host.filter(|_| exporter.family != Family::Switch) {
                None => listed.names.clone(),
                Some(host) => {
                    let Some((label, values)) = self.directory.find(listed, host)? else {
                        continue;
                    };
                    let selector = super::Selector { names: &names, label, values: &values };
                    let series = self.server.samples(selector, super::span_of(past))?.series;
                    basics::distinct(series.iter().map(|it| it.name().to_owned()))
                }
            };
            let metrics =
                own.iter().flat_map(|name| exporter.entries_for(name)).filter_map(|it| it.0.gives);
            given.extend(metrics.map(|metric| (exporter, metric)));
        }
        let signs = self.runbooks.exporters().sign.iter().map(|sign| {
            let by =
                given.iter().filter(|(exporter, metric)| is_given(sign, exporter.family, *metric));
            let exporters = basics::distinct(by.map(|(exporter, _)| exporter.id.clone()));
            RecordedSign {
                what: sign.what.clone(),
                layer: sign.layer.clone(),
                exporters,
                how: sign.how.clone(),
            }
        });
        Ok(Recorded { signs: signs.collect() })
    }
}
