//! `systemd-detect-virt`: one word, which only its command explains.

use crate::format::Format;
use crate::{Metric, Reading, text};

pub(super) const FORMAT: Format = Format {
    name: "systemd-detect-virt",
    asked_by: |command| text::runs(command, "systemd-detect-virt"),
    recognises: |_| false,
    parse: |text| {
        let word = regex!(r"^[a-z][a-z0-9-]*$").find(text.trim());
        Ok(word
            .map(|word| Reading::new(Metric::HostVirtualisation, word.as_str()))
            .into_iter()
            .collect())
    },
};

#[cfg(test)]
mod tests {
    use crate::testing::{read_from, tool_error};

    #[test]
    fn a_missing_tool_is_not_a_hypervisor() {
        let command = "systemd-detect-virt --vm";
        read_from("systemd-detect-virt", command, "none\n").has(&["host.virtualisation = none"]);
        assert!(
            tool_error(command, "sh: 1: systemd-detect-virt: not found").ends_with("not found")
        );
    }
}
