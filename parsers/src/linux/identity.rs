//! Bare values about the host. Only their command says what they are.

use crate::format::Format;
use crate::{Metric, Reading, text};

pub(super) const USER_ID: Format = Format {
    name: "user-id",
    asked_by: |command| text::arguments(command, "id").is_some_and(|words| words == ["-u"]),
    recognises: |_| false,
    parse: |text| {
        let id = text.lines().find_map(|line| line.trim().parse::<u64>().ok());
        Ok(id.map(|id| Reading::new(Metric::HostUserId, id)).into_iter().collect())
    },
};

pub(super) const BOOT_ID: Format = Format {
    name: "boot-id",
    asked_by: |command| command.contains("random/boot_id"),
    recognises: |_| false,
    parse: |text| {
        let id = text::line_matching(text, regex!(r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"));
        Ok(id.map(|id| Reading::new(Metric::HostBootId, id)).into_iter().collect())
    },
};

#[cfg(test)]
mod tests {
    use crate::testing::read_from;
    use crate::{ParseError, parse};

    #[test]
    fn a_bare_value_needs_its_command() {
        read_from("user-id", "id -u", "1004\n").has(&["host.user_id = 1004"]);
        assert_eq!(parse("1004\n", None), Err(ParseError::Unrecognised));
    }

    #[test]
    fn half_a_boot_id_is_not_another_boot() {
        let (command, id) =
            ("cat /proc/sys/kernel/random/boot_id", "0f1e2d3c-4b5a-4978-8695-a4b3c2d1e0f9");
        read_from("boot-id", command, id).has(&[&format!("host.boot_id = {id}")]);
        assert_eq!(parse(&id[..20], Some(command)), Err(ParseError::Unrecognised));
    }
}
