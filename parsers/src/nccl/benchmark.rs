//! One line of nccl-tests' output, after any launcher's tag.

use crate::{number, spelling};

/// What one line of nccl-tests says.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum BenchmarkLine<'a> {
    /// The line of settings that opens a run.
    Start,
    /// The collective, such as `all_reduce`. Only recent versions print it.
    Test(&'a str),
    /// `pci_address` is absent where only a bus number is printed, which is not unique.
    Rank {
        rank: u32,
        host: &'a str,
        pid: u32,
        pci_address: Option<String>,
    },
    Row(Measurement),
    /// GB/s, averaged over every size.
    Average(f64),
    /// How many results failed the test's own check.
    Wrong(u64),
}

/// The out-of-place half of one row.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    pub size_bytes: u64,
    pub time_us: f64,
    pub algbw_gbytes_s: f64,
    pub busbw_gbytes_s: f64,
}

impl<'a> BenchmarkLine<'a> {
    pub fn read(line: &'a str) -> Option<Self> {
        match line.split_once("# ") {
            Some((_, comment)) => Self::read_comment(comment.trim()),
            None => Measurement::read(line).map(Self::Row),
        }
    }

    fn read_comment(comment: &'a str) -> Option<Self> {
        if comment.starts_with("nThread ") {
            return Some(Self::Start);
        }
        let rank = regex!(
            r"^Rank +([0-9]+) (?:Group +[0-9]+ )?Pid +([0-9]+) on +(\S+) +device +[0-9]+ \[([^\]]*)\]"
        );
        if let Some((_, [rank, pid, host, bus])) =
            rank.captures(comment).map(|found| found.extract())
        {
            let pci_address = spelling::pci_address(&format!("{bus}.0"));
            return Some(Self::Rank {
                rank: rank.parse().ok()?,
                host,
                pid: pid.parse().ok()?,
                pci_address,
            });
        }
        match crate::text::field(comment)? {
            ("Collective test starting", name) => Some(Self::Test(name.trim_end_matches("_perf"))),
            ("Avg bus bandwidth", figure) => number::decimal(figure).map(Self::Average),
            ("Out of bounds values", count) => number::count(count).map(Self::Wrong),
            _ => None,
        }
    }
}

impl Measurement {
    fn read(line: &str) -> Option<Self> {
        let data_type =
            regex!(r" (?:u?int(?:8|32|64)|half|float|double|bfloat16|f8e[45]m[23]|char) ");
        let found = data_type.find(line)?;
        let mut before =
            line.get(..found.start())?.rsplit([' ', '\t', ':']).filter(|word| !word.is_empty());
        let (_elements, size_bytes) =
            (number::count(before.next()?)?, number::count(before.next()?)?);
        let after = line.get(found.end()..)?.split_whitespace();
        let words: Vec<&str> =
            after.skip_while(|word| word.starts_with(char::is_alphabetic)).take(5).collect();
        let from = |start: usize| {
            // The column after the bandwidth shows that the row was not cut inside it.
            let [time, algbw, busbw, _] = words.get(start..)?.first_chunk()?;
            let figure =
                |word: &str| word.parse().ok().filter(|figure: &f64| (0.0..1e15).contains(figure));
            Some(Self {
                size_bytes,
                time_us: figure(time)?,
                algbw_gbytes_s: figure(algbw)?,
                busbw_gbytes_s: figure(busbw)?,
            })
        };
        // Old versions have no root column, and a long time is a whole number just as a root is.
        let has_root = match words.first()?.parse::<i64>() {
            Ok(..=0) => true,
            Ok(_) => from(1).is_some_and(Self::adds_up),
            Err(_) => false,
        };
        from(has_root.into())
    }

    fn adds_up(self) -> bool {
        let expected = self.size_bytes as f64 / self.time_us / 1e3;
        (expected - self.algbw_gbytes_s).abs() <= 0.01 + 0.02 * self.algbw_gbytes_s
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_may_come_and_go() {
        for row in [
            "  4000000000 1000000000 float sum -1 20000 200.00 375.00 0 20001 199.99 374.98 0",
            "[1,0]<stdout>:4000000000 1000000000 float sum 20000 200.00 375.00 2e-07 20001 199.99 374.98 2e-07",
            " 0:  4000000000 1000000000 float none 3 2.0e+04 200.00 375.00 N/A 20001 199.99 374.98 N/A",
            "  4000000000 1000000000 half 20000 200.00 375.00 0 20001 199.99 374.98 0",
        ] {
            let expected = Measurement {
                size_bytes: 4_000_000_000,
                time_us: 20_000.0,
                algbw_gbytes_s: 200.0,
                busbw_gbytes_s: 375.0,
            };
            assert_eq!(BenchmarkLine::read(row), Some(BenchmarkLine::Row(expected)), "{row}");
        }
        assert_eq!(
            BenchmarkLine::read("  4000000000 1000000000 float sum -1 20000 200.00 37"),
            None
        );
    }
}
