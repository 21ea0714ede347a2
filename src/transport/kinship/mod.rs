//! Lets hosts to which the same config lines apply share one `ssh -G`, which costs 8 ms of CPU.
//!
//! Whenever it is not certain that two hosts get the same settings, each has its own.

mod outline;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use self::outline::Outline;
use super::config::Config;
use super::link::End;
use super::target::Target;
use super::{Address, ConnectError, lock, process};

/// A run with no more hosts than this gains nothing by sharing.
const FEW: usize = 4;
/// ssh cuts the paths that it logs to this length.
const LONGEST_LOGGED_PATH: usize = 200;

/// One member's settings, or `None` if they were not as the outline foretold.
type Family = Arc<OnceLock<Option<Config>>>;

#[derive(Default)]
pub(super) struct Kinship {
    asked: AtomicUsize,
    outline: OnceLock<Option<Outline>>,
    families: Mutex<HashMap<String, Family>>,
}

impl Kinship {
    /// What `ssh -G` prints for the target, whose arguments include the `-o` `option`.
    pub fn config(&self, target: &Target, option: Option<&str>) -> Result<Config, ConnectError> {
        self.shared(target, option).map_or_else(|| target.read_config(), Ok)
    }

    fn shared(&self, target: &Target, option: Option<&str>) -> Option<Config> {
        if self.asked.fetch_add(1, Ordering::Relaxed) < FEW {
            return None;
        }
        let Address { name, hostname, user, port, identity_file, .. } = &target.address;
        let (named_user, name) = name.rsplit_once('@').unwrap_or(("", name));
        let outline = self.outline.get_or_init(|| Outline::new(&config_texts(target)?)).as_ref()?;
        let reading = outline.read(name, hostname.as_deref())?;
        let arguments = (option, named_user, hostname.is_some(), user, port, identity_file);
        let key = format!("{arguments:?}\n{}", reading.lines);
        let family = Arc::clone(lock(&self.families).entry(key).or_default());
        let config = family.get_or_init(|| {
            target.read_config().ok().filter(|config| config.hostname() == reading.hostname)
        });
        Some(config.as_ref()?.renamed(name, &reading.hostname))
    }
}

/// The text of every config file, as ssh itself lists them. It reads even those that a `Host`
/// block includes for other hosts.
fn config_texts(target: &Target) -> Option<Vec<String>> {
    if is_script(target.program().ok()?)? {
        return None;
    }
    let (end, _, log) = process::ask(&mut target.ssh(&["-G", "-v"]).ok()?, target.timeout).ok()?;
    let listed =
        log.lines().filter_map(|it| it.strip_prefix("debug1: Reading configuration data "));
    let mut paths: Vec<&str> = listed.collect();
    paths.sort_unstable();
    paths.dedup();
    if end != End::Exited(0) || paths.is_empty() {
        return None;
    }
    let read = |path: &str| {
        let is_sure = path.len() < LONGEST_LOGGED_PATH && !path.contains('\\');
        (is_sure && Path::new(path).is_file()).then(|| fs::read_to_string(path).ok())?
    };
    paths.into_iter().map(read).collect()
}

/// A site's wrapper around ssh may treat each name in its own way.
fn is_script(program: &Path) -> Option<bool> {
    let mut start = [0; 2];
    File::open(program).ok()?.read_exact(&mut start).ok()?;
    Some(start == *b"#!")
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::transport::target::Client;

    const NAMES: [&str; 10] =
        ["gpu1", "gpu2", "gpu3", "gpu12", "ops@gpu2", "GPU3", "cpu1", "cpu2", "127.0.0.9", "127.9"];

    /// Checks every name against its own `ssh -G`, and counts the names that could share one.
    fn sharers(main: &str, included: &str) -> usize {
        let dir = tempfile::tempdir().unwrap();
        let [config, other] = ["config", "other"].map(|name| dir.path().join(name));
        fs::write(&config, main.replace("OTHER", other.to_str().unwrap())).unwrap();
        fs::write(&other, included).unwrap();
        let client = Client::new(Some(config), Duration::from_mins(1));
        let kinship = Kinship { asked: FEW.into(), ..Kinship::default() };
        let mut shared = 0;
        for name in NAMES {
            let address = Address { name: name.to_owned(), ..Address::default() };
            let target = client.resolve_with(&address, None).unwrap();
            if let Some(config) = kinship.shared(&target, None) {
                assert_eq!(config, target.config, "{name} under {main}");
                shared += 1;
            }
        }
        let families = lock(&kinship.families);
        shared - families.values().filter(|it| it.get().is_some_and(Option::is_some)).count()
    }

    #[test]
    fn hosts_with_the_same_lines_share_and_keep_their_own_names() {
        let cases = [
            ("Host gpu? !gpu3\n User a\nHost=*\n\tPort = 2222", "", 5),
            ("Host gpu*\n HostName %h.example\n User a", "", 5),
            ("Include OTHER", "Host gpu1\n HostName 127.0.0.1\nHost gpu2\n HostName b.example", 5),
            ("Host cpu*\n Include OTHER", "Host *2\n User b", 3),
            ("Host gpu*\n HostName x%h\nHost xgpu1\n User b\nMatch final all\n Port 2", "", 4),
        ];
        for (main, included, expected) in cases {
            assert_eq!(sharers(main, included), expected, "{main}");
        }
    }

    #[test]
    fn a_hostname_in_a_file_that_is_not_in_force_is_given_to_nobody() {
        let included = "Host gpu1\n HostName gpu1\nHost gpu2\n HostName b\nHost gpu3\n HostName c";
        assert_eq!(sharers("Host nothing\n Include OTHER", included), 3);
    }

    #[test]
    fn nothing_is_shared_where_more_than_a_pattern_decides() {
        let cases = [
            ("Host nothing\n Include OTHER", "Match host gpu2\n User b"),
            ("Match exec \"test %h = gpu2\"\n User b", ""),
            ("UserKnownHostsFile /keys/%h", ""),
            ("Host \"gpu2\"\n User b", ""),
            ("CanonicalDomains example", ""),
        ];
        for (main, included) in cases {
            assert_eq!(sharers(main, included), 0, "{main}");
        }
    }
}
