//! One vendor's formats without the registry, so that a fuzzer spends its time in them alone.

use crate::format::Vendor;
use crate::{Reading, text};

macro_rules! folders {
    ($($folder:ident),*) => { &[$((stringify!($folder), crate::$folder::VENDOR)),*] };
}

const FOLDERS: &[(&str, Vendor)] = folders![
    mellanox, linux, cumulus, nvos, infiniband, sonic, junos, eos, nxos, nvidia, host, nccl,
    perftest, samples
];

/// The formats of one folder of this crate.
pub struct Folder(&'static Vendor);

impl Folder {
    pub fn named(name: &str) -> Option<Self> {
        FOLDERS.iter().find(|(folder, _)| *folder == name).map(|(_, vendor)| Self(vendor))
    }

    /// The readings of each format that the command or the text points to. `None` if neither does.
    pub fn read(&self, output: &str, command: &str) -> Option<Vec<Reading>> {
        let text = text::clean(output);
        let formats = self.0.formats.iter();
        let meant = formats.filter(|it| (it.recognises)(&text) || (it.asked_by)(command));
        let each = meant.map(|format| (format.parse)(&text).unwrap_or_default());
        let readings = each.reduce(|all, more| [all, more].concat())?;
        if readings.is_empty() {
            std::hint::black_box((self.0.error_in)(&text));
        }
        Some(readings)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_format_is_in_a_folder() {
        let formats = FOLDERS.iter().flat_map(|(_, vendor)| vendor.formats);
        let names: BTreeSet<_> = formats.map(|format| format.name).collect();
        assert_eq!(names, crate::format_names().collect());
    }

    #[test]
    fn a_folder_reads_only_its_own_formats() {
        let read = |folder| Folder::named(folder).unwrap().read("Link detected: yes\n", "");
        assert_eq!(read("linux"), Some(vec![Reading::new(crate::Metric::LinkUp, true)]));
        assert_eq!(read("junos"), None);
    }
}
