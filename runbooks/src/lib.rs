//! The data in `runbooks/`, compiled in: commands, limits and wording. A site overlays its own.

mod exporter;
mod ids;
mod limits;
mod overlay;
mod pattern;
mod platform;
mod rdma_error;
mod source;
mod template;
mod toml_text;
mod traffic;
mod wording;

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub use exporter::{Exporter, Exporters, SeriesName, WantedSign};
pub use ids::{Reason, RuleId};
pub use limits::{Limit, LimitName, LinkKind, limit_for};
pub use overlay::check_speed;
pub use pattern::Pattern;
pub use platform::{
    GlbModel, InSweep, JobReads, LOG_SPANS_H, Platform, Privilege, Probe, Read, Role, SUDO, Topic,
    When, elevated, program_of,
};
pub use rdma_error::RdmaError;
use serde::de::DeserializeOwned;
pub use source::Source;
pub use template::Template;
pub use toml_text::parse_toml;
pub use traffic::TrafficCommands;
pub use wording::{Costing, Hypothesis, Mitigation, Procedure, RulePage, Severity, Suspect};

macro_rules! compiled_in {
    ($folder:literal: $($name:literal),*) => {
        [$(($name, include_str!(concat!("../", $folder, $name, ".toml")))),*]
    };
}

/// By section, then by name.
type Phrases = BTreeMap<String, BTreeMap<String, Template>>;

#[derive(Debug, Clone)]
pub struct Runbooks {
    pub platforms: BTreeMap<String, Platform>,
    pub probes: Vec<Probe>,
    pub foreign_prompts: Vec<Pattern>,
    /// A site's entries come last.
    pub limits: Vec<Limit>,
    pub rules: BTreeMap<RuleId, RulePage>,
    pub suspects: BTreeMap<String, Suspect>,
    pub glb_models: Vec<GlbModel>,
    pub rdma_errors: Vec<RdmaError>,
    sources: BTreeMap<String, Source>,
    /// Set only by a site, since few runs need the built-in ones.
    exporters: Option<Exporters>,
    phrases: Phrases,
}

impl Runbooks {
    pub fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Runbooks> = LazyLock::new(Runbooks::compile);
        &BUILT_IN
    }

    fn compile() -> Self {
        let platforms = compiled_in!("platforms/": "linux", "cumulus", "sonic", "junos", "eos", "nxos", "nvos", "infiniband");
        let rules = compiled_in!("rules/": "signal", "congestion", "configuration", "host", "fabric", "rails", "bursts", "job", "traffic", "racks", "platforms");
        let [probes, limits, suspects, sources, balancing, rdma_errors] = compiled_in!("": "recognise", "limits", "suspects", "sources", "balancing", "rdma-errors");
        let mut phrases = Phrases::new();
        let files = compiled_in!("phrases/": "verdict", "gaps", "window", "paste", "preflight", "fabric", "retest", "cost", "history", "qualify", "platforms", "now");
        for (section, more) in files.into_iter().flat_map(load::<Phrases>) {
            phrases.entry(section).or_default().extend(more);
        }
        let platform::Probes { foreign_prompts, probe } = load(probes);
        Self {
            foreign_prompts,
            platforms: platforms.into_iter().flat_map(load_platform).collect(),
            probes: probe,
            limits: load::<limits::Limits>(limits).limit,
            rules: rules.into_iter().flat_map(load::<BTreeMap<RuleId, RulePage>>).collect(),
            suspects: load(suspects),
            glb_models: load::<platform::Balancing>(balancing).glb,
            rdma_errors: load::<rdma_error::RdmaErrors>(rdma_errors).error,
            sources: load(sources),
            exporters: None,
            phrases,
        }
    }

    /// How far to trust the counters of one output format.
    pub fn source(&self, format: &str) -> &Source {
        static UNLISTED: LazyLock<Source> =
            LazyLock::new(|| Source { rank: source::middle_rank(), ..Source::default() });
        self.sources.get(format).unwrap_or(&UNLISTED)
    }

    pub fn exporters(&self) -> &Exporters {
        static BUILT_IN: LazyLock<Exporters> =
            LazyLock::new(|| load(compiled_in!("": "exporters")[0]));
        self.exporters.as_ref().unwrap_or_else(|| &BUILT_IN)
    }

    pub fn traffic() -> &'static TrafficCommands {
        static BUILT_IN: LazyLock<TrafficCommands> =
            LazyLock::new(|| load(compiled_in!("": "traffic")[0]));
        &BUILT_IN
    }

    pub fn job_reads(&self) -> Option<&JobReads> {
        self.platforms.values().find_map(|platform| platform.job.as_ref())
    }

    /// The platforms whose commands go to a device of this role. One that no probe recognises is
    /// read in-band, from the host.
    pub fn platforms_run_on(&self, role: Role) -> impl Iterator<Item = (&str, &Platform)> {
        let named = self.platforms.iter().map(|(name, platform)| (name.as_str(), platform));
        named.filter(move |(name, platform)| {
            let mut answers = self.probes.iter().flat_map(|probe| &probe.answer);
            let has_login = answers.any(|answer| answer.platform == *name);
            role == if has_login { platform.role } else { Role::Host }
        })
    }

    /// The switch OS that prints an output format, for devices that were never probed.
    pub fn platform_printing(&self, format: &str) -> Option<&Platform> {
        let prints =
            |platform: &&Platform| platform.formats.iter().any(|prefix| format.starts_with(prefix));
        self.platforms.values().find(prints)
    }

    /// The programs that a host's reads run, and that not every Linux has.
    pub fn host_tools(&self) -> Vec<String> {
        let reads = self.platforms_run_on(Role::Host).flat_map(|(_, platform)| &platform.read);
        let programs = reads.flat_map(|read| &read.commands).map(|it| program_of(it.as_str()));
        let is_a_tool = |name: &&str| !ALWAYS_THERE.contains(name);
        let tools: std::collections::BTreeSet<_> =
            programs.filter(is_a_tool).chain(["ib_write_bw"]).collect();
        tools.into_iter().map(str::to_owned).collect()
    }

    /// What to install to get a host's program.
    pub fn package_of(&self, program: &str) -> Option<&String> {
        self.platforms.values().find_map(|it| it.packages.get(program))
    }

    /// A rule's title, for the middle of a sentence.
    pub fn in_words(&self, rule: RuleId) -> String {
        let Some(RulePage { title, .. }) = self.rules.get(&rule) else { return rule.to_string() };
        let word = title.split(' ').next().unwrap_or_default();
        // `BER`, `PCIe` and `NVLink` keep their case.
        if word.chars().skip(1).any(char::is_uppercase) {
            title.clone()
        } else {
            title.replacen(word, &word.to_lowercase(), 1)
        }
    }

    /// The phrase `section.name` of `runbooks/phrases`, filled in.
    pub fn say(&self, key: &str, figures: &[(&str, &dyn std::fmt::Display)]) -> String {
        let phrase =
            key.split_once('.').and_then(|(section, name)| self.phrases.get(section)?.get(name));
        debug_assert!(phrase.is_some(), "no phrase {key}");
        let figure = |name: &str| {
            figures.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string())
        };
        phrase.map_or_else(|| key.to_owned(), |phrase| phrase.fill(figure))
    }
}

/// Every Linux has these, so naming them says nothing.
pub const ALWAYS_THERE: [&str; 4] = ["cat", "grep", "id", "ls"];

fn load_platform(file: (&str, &str)) -> impl Iterator<Item = (String, Platform)> {
    let platform: Platform = load(file);
    let variant = platform.wrapped_variant();
    std::iter::once((file.0.to_owned(), platform)).chain(variant)
}

fn load<T: DeserializeOwned>((name, text): (&str, &str)) -> T {
    parse_toml(name, text).expect("the compiled-in runbooks are valid, as every test shows")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_ranked_source_is_a_format_that_is_parsed() {
        let formats: Vec<_> = fabric_doctor_parsers::format_names().collect();
        for name in Runbooks::built_in().sources.keys() {
            assert!(formats.contains(&name.as_str()), "{name}");
        }
    }

    #[test]
    fn every_pattern_compiles_and_every_prompt_gives_its_command() {
        let runbooks = Runbooks::built_in();
        for it in runbooks.platforms.values() {
            let prompts =
                it.prompts.iter().chain(&it.weak_prompts).chain(&runbooks.foreign_prompts);
            for prompt in prompts {
                assert!(prompt.capture_names().any(|name| name == Some("command")), "{prompt:?}");
            }
            let names = [&it.port_names, &it.breakout, &it.rdma_names, &it.netdev_names];
            assert!(names.into_iter().flatten().chain(&it.prompt_marks).all(|it| !it.is_match("")));
        }
    }

    #[test]
    fn junos_as_root_gets_each_command_inside_cli() {
        let commands = |name: &str| {
            let reads = Runbooks::built_in().platforms[name].read.iter();
            reads.flat_map(|read| &read.commands).map(Template::as_str).collect::<Vec<_>>()
        };
        let wrapped: Vec<_> =
            commands("junos").iter().map(|command| format!("cli -c '{command}'")).collect();
        assert_eq!(commands("junos-shell"), wrapped);
        assert!(commands("junos").iter().all(|command| !command.contains('\'')));
    }
}
