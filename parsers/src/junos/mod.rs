//! Junos and Junos Evolved: text, `| display xml` and `| display json`.

mod balancing;
mod chassis_pic;
mod class_of_service;
mod interfaces;
mod interfaces_text;
mod lacp;
mod lldp;
mod optics;
mod queues;
mod reply;
mod routes;
mod version;

use crate::format::Vendor;
use crate::switch::blocks::capture;
use crate::text;

pub(crate) const VENDOR: Vendor = Vendor {
    formats: &[
        version::FORMAT,
        interfaces::FORMAT,
        queues::COUNTERS,
        queues::PEAKS,
        optics::FORMAT,
        chassis_pic::FORMAT,
        lldp::FORMAT,
        lacp::FORMAT,
        balancing::FORMAT,
        class_of_service::PORT,
        class_of_service::PFC,
        class_of_service::ECN,
        routes::FORMAT,
    ],
    error_in,
};

/// An error comes with exit status 0, and mostly as text even when XML was asked for.
fn error_in(text: &str) -> Option<String> {
    let in_xml = regex!(r"(?s)<(?:xnm:error|rpc-error)[ >].*?<(?:error-)?message>([^<]+)");
    let message = capture(text, in_xml);
    if message.is_empty() {
        text::line_matching(text, regex!(r"^(error: |syntax error[,.]|unknown command\.)"))
    } else {
        Some(message.to_owned())
    }
}

fn port_heading() -> &'static regex::Regex {
    regex!(r"(?m)^[ \t]*Physical interface: ([^ ,\n]+)")
}

#[cfg(test)]
mod tests {
    use crate::testing::tool_error;

    #[test]
    fn an_error_is_found_in_text_and_in_xml() {
        let command = "show interfaces et-0/0/99 extensive | display xml | no-more";
        let plain = "\nerror: device et-0/0/99 not found\n";
        assert_eq!(tool_error(command, plain), plain.trim());
        let xml = "<rpc-reply><interface-information>\n<xnm:error>\n<message>\ndevice not found\n\
            </message></xnm:error></interface-information></rpc-reply>";
        assert_eq!(tool_error(command, xml), "device not found");
    }
}
