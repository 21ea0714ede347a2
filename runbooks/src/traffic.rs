//! The catalogue of `--traffic`, apart from the reads.

use serde::Deserialize;

use crate::Template;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrafficCommands {
    pub help: Template,
    pub addresses: Template,
    pub settings: Template,
    pub gids: Template,
    pub gpu_processes: Template,
    pub counters: Template,
    pub pinned: Template,
    pub perftest: Template,
    pub round: Template,
}

impl TrafficCommands {
    pub fn all(&self) -> [&Template; 9] {
        let Self {
            help,
            addresses,
            settings,
            gids,
            gpu_processes,
            counters,
            pinned,
            perftest,
            round,
        } = self;
        [help, addresses, settings, gids, gpu_processes, counters, pinned, perftest, round]
    }
}
