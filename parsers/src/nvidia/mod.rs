//! `nvidia-smi` and its subcommands, and `nvidia-imex-ctl`.

mod csv;
mod gpu;
mod imex;
mod list;
mod nvlink;
mod query;
mod topology;

use crate::format::Vendor;
use crate::text;

pub(crate) const VENDOR: Vendor = Vendor {
    formats: &[
        query::TEXT,
        query::XML,
        csv::FORMAT,
        imex::FORMAT,
        list::FORMAT,
        nvlink::STATUS,
        nvlink::ERRORS,
        topology::MATRIX,
        topology::P2P,
    ],
    error_in,
};

fn error_in(text: &str) -> Option<String> {
    let error = regex!(
        r#"^(NVIDIA-SMI has failed|NVIDIA-SMI couldn't find|Failed to initialize NVML|No devices were found|Unable to determine the device handle|Field ".*" is not a valid field|Invalid combination of input arguments|NVML: )"#
    );
    text::line_matching(text, error)
}

/// Whether nvidia-smi is run with an argument that starts with one of these.
fn asks_with(command: &str, starts: &[&str]) -> bool {
    let arguments = text::arguments(command, "nvidia-smi").unwrap_or_default();
    arguments.iter().any(|word| starts.iter().any(|start| word.starts_with(start)))
}

#[cfg(test)]
mod tests {
    use crate::testing::tool_error;

    #[test]
    fn a_driver_that_does_not_answer_is_an_error() {
        for message in [
            "Failed to initialize NVML: Driver/library version mismatch",
            "Unable to determine the device handle for GPU0000:4C:00.0: Unknown Error",
        ] {
            assert_eq!(tool_error("nvidia-smi -q -x", message), message);
            assert_eq!(tool_error("nvidia-smi -L", message), message);
        }
    }
}
