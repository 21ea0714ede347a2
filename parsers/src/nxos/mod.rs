//! Cisco NX-OS: `| json`, and the text that people paste. No command for FEC counters is known.

mod errors;
mod interfaces;
mod lldp;
mod optics;
mod pfc;
mod port_settings;
mod queues;
mod reply;
mod routes;
mod version;
mod watchdog;

use crate::format::Vendor;
use crate::text;

pub(crate) const VENDOR: Vendor = Vendor {
    formats: &[
        version::FORMAT,
        interfaces::FORMAT,
        errors::FORMAT,
        port_settings::STATUS,
        port_settings::LAGS,
        optics::FORMAT,
        pfc::FORMAT,
        queues::FORMAT,
        watchdog::FORMAT,
        lldp::FORMAT,
        routes::FORMAT,
    ],
    error_in,
};

fn error_in(text: &str) -> Option<String> {
    let error = regex!(
        r"^(Syntax error while parsing|Cmd exec error|Error: AAA |Invalid (range|interface format) at|% (Invalid|Permission) )"
    );
    text::line_matching(text, error)
}

/// A line that holds only a port's name.
fn port_heading() -> &'static regex::Regex {
    regex!(r"(?m)^[ \t]*(Ethernet[0-9]+/[0-9/]+)[ \t]*$")
}

/// The start of a table's row.
fn port_row() -> &'static regex::Regex {
    regex!(r"^([A-Za-z-]*[Ee]th(ernet)?|Po|port-channel|mgmt)[0-9][0-9/.]*([ \t]|$)")
}

#[cfg(test)]
mod tests {
    use crate::testing::tool_error;

    #[test]
    fn errors_are_quoted() {
        let command = "show lldp neighbors detail | json";
        let disabled = format!("Syntax error while parsing '{command}'\n\n\nCmd exec error.\n");
        assert!(tool_error(command, &disabled).contains(command));
        for refusal in
            ["% Permission denied for the role", "Error: AAA authorization failed for command"]
        {
            assert_eq!(tool_error(command, refusal), refusal);
        }
    }
}
