//! The tools of `infiniband-diags`, `ibv_devinfo` and `ibdiagnet`.

mod adapter;
mod counters;
mod fabric;
pub(crate) mod ibdiagnet;
mod iblinkinfo;
mod ibnetdiscover;
mod ibqueryerrors;
mod ibstat;
mod ibtracert;
mod ibv_devinfo;
mod link;
mod perfquery;
mod smpquery;

use crate::error::damaged;
use crate::format::Vendor;
use crate::switch::Outcome;
use crate::text;

pub(crate) const VENDOR: Vendor = Vendor {
    formats: &[
        ibstat::FORMAT,
        ibv_devinfo::FORMAT,
        perfquery::FORMAT,
        smpquery::NODE_INFO,
        smpquery::NODE_DESCRIPTION,
        smpquery::PORT_INFO,
        smpquery::PARTITION_KEYS,
        iblinkinfo::FORMAT,
        ibnetdiscover::FORMAT,
        ibqueryerrors::FORMAT,
        ibtracert::FORMAT,
        ibdiagnet::LOG,
        ibdiagnet::COUNTERS,
        ibdiagnet::LINKS,
        ibdiagnet::DATABASE,
    ],
    error_in,
};

/// The first warning names the cause; the closing `iberror` often says only "failed".
fn error_in(text: &str) -> Option<String> {
    let error = regex!(
        r"^ib(warn|panic): |: iberror: |^Query SA failed|^No IB devices found|^Failed to get IB devices list|^IB device '.*' wasn't found"
    );
    text::line_matching(text, error)
}

/// The value of a `Key:.......value` line, or `""`.
fn dotted<'a>(block: &'a str, key: &str) -> &'a str {
    crate::switch::blocks::value(block, key).trim_start_matches('.')
}

/// Refuses a report in dotted lines whose last has lost its value.
fn expect_last_value(format: &'static str, text: &str) -> Outcome {
    let last = text.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or_default();
    let in_key = !text.ends_with('\n') && last.chars().all(char::is_alphanumeric);
    if last.starts_with("# ") || last.ends_with("..") || in_key {
        return Err(damaged(format, format!("it is cut at `{last}`")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::tool_error;

    #[test]
    fn a_cut_report_is_damage() {
        let heading = "# Port counters: Lid 7 port 1 (CapMask: 0x1300)\n";
        for rest in ["", "SymbolErr", "SymbolErrorCounter:...."] {
            let cut = crate::parse(&format!("{heading}{rest}"), None);
            assert!(matches!(cut, Err(crate::ParseError::Damaged { .. })), "{rest}");
        }
    }

    #[test]
    fn errors_are_quoted_by_their_cause() {
        let unreachable = "ibwarn: [71] mad_rpc: _do_madrpc failed; dport (Lid 9)\n\
            perfquery: iberror: failed: classportinfo query\n";
        assert!(tool_error("perfquery 9 1", unreachable).contains("dport (Lid 9)"));
        assert_eq!(tool_error("ibv_devinfo", "No IB devices found\n"), "No IB devices found");
    }
}
