//! Logs hold whatever anyone wrote to them, so the evidence keeps only what is read of them.

use fabric_doctor_parsers::nccl::LogLine;
use fabric_doctor_parsers::{asks_for, sieve_log};

use super::{Capture, Evidence, LEFT_OUT};
use crate::job::Correlation;

/// Words of NCCL's errors that follow the part which is read.
const DETAILS: [&str; 6] = ["opcode", "len", "vendor", "err", "Recv", "Send"];

/// A capture that does not match its hash is left for `verify` to find.
pub(super) fn sieve_kernel_log(capture: &mut Capture) {
    let is_a_live_log = capture.origin.is_none() && asks_for(&capture.command, "kernel-log");
    if is_a_live_log && !capture.stdout.trim().is_empty() && capture.digest() == capture.sha256 {
        let kept = sieve_log(&capture.stdout, Some(&capture.command), |_| true).text;
        // No output at all would mean a quiet log, and not one that was not understood.
        capture.set_stdout(if kept.is_empty() { format!("{LEFT_OUT}\n") } else { kept });
    }
}

impl Evidence {
    /// The job's, then those of the operator's load.
    pub fn logs(&self) -> impl Iterator<Item = &Correlation> {
        let of_the_load = self.load.as_ref().and_then(|load| load.logs.as_deref());
        self.question.symptom.logs.as_deref().into_iter().chain(of_the_load)
    }

    pub fn logs_mut(&mut self) -> impl Iterator<Item = &mut Correlation> {
        let of_the_load = self.load.as_mut().and_then(|load| load.logs.as_deref_mut());
        self.question.symptom.logs.as_deref_mut().into_iter().chain(of_the_load)
    }

    /// A job's processes share their output, so a line of NCCL's may begin or end with another's.
    pub fn keep_nccls_own_words(&mut self) {
        for logs in self.logs_mut() {
            let of_suspects = logs.suspects.iter_mut().filter_map(|it| it.quote.as_mut());
            for quote in of_suspects.chain(logs.configuration.iter_mut().map(|it| &mut it.quote)) {
                *quote = own_words(quote).unwrap_or_default().to_owned();
            }
        }
    }
}

fn own_words(quote: &str) -> Option<&str> {
    let logged = LogLine::read(quote)?;
    let (line, message) = (quote.get(logged.prefix.len()..)?, logged.message());
    let ends = line.match_indices(' ').map(|(end, _)| end).chain([line.len()]);
    let says_as_much =
        |end: &usize| LogLine::read(&line[..*end]).is_some_and(|it| it.message() == message);
    let end = ends.into_iter().find(says_as_much)?;
    let is_a_detail = |word: &&str| {
        word.split(|c: char| !c.is_alphanumeric())
            .all(|part| DETAILS.contains(&part) || part.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let details = line[end..].split(' ').skip(1).take_while(is_a_detail);
    line.get(..end + details.map(|word| word.len() + 1).sum::<usize>())
}

#[cfg(test)]
mod tests {
    use super::own_words;

    #[test]
    fn a_quote_is_nccls_line_alone() {
        for own in [
            "n1:7:9 [0] NCCL INFO Channel 00/0 : 0[0] -> 8[0] [send] via NET/Socket/0",
            "n1:7:9 [0] transport/net_ib.cc:1 NCCL WARN NET/IB : Got completion from peer 10.0.0.2<4000> with error 12, opcode 0, len 0, vendor err 129 (Recv)",
        ] {
            assert_eq!(own_words(&format!("+ export KEY=tulip7 {own} key tulip7")), Some(own));
        }
    }
}
