//! Lines that people marked, that a mail client wrapped, or that another tool printed.

use std::time::Duration;

use fabric_doctor_lab::{Scenario, World};
use fabric_doctor_parsers::Reading;

use super::*;
use crate::paste::reader;

const MARKS: [&str; 30] = [
    "**@**",
    "*@*",
    "***@***",
    "__@__",
    "_@_",
    "`@`",
    "==@==",
    "+@+",
    "{{@}}",
    "{color:#de350b}@{color}",
    "{*}@{*}",
    "<b>@</b>",
    "<span style=\"color:red\"><strong>@</strong></span>",
    "[b]@[/b]",
    "--> @",
    "==> @",
    "→ @",
    "👉 @",
    "** @ **",
    ">>> @ <<<",
    "@ <---",
    "@   <== this one keeps rising",
    "@ ← here",
    "@ :point_left:",
    "@  # look at this",
    "@ // bad?",
    "@ !!!",
    "@ ***",
    "@  (was 0 yesterday)",
    "**@** <- why",
];

fn readings(text: String, command: &str) -> Vec<Reading> {
    let outputs = reader::read(text, Some(command)).outputs;
    outputs.iter().flat_map(|output| output.readings().to_vec()).collect()
}

/// A command, what it printed, and a word of the line that matters.
fn samples() -> Vec<(&'static str, String, &'static str)> {
    let mut world = World::new(Scenario::named("dirty-lane").unwrap()).unwrap();
    let mut of_the_lab = |command: &'static str, word| {
        (command, world.answer("gpu017", command, Duration::from_mins(1)).stdout, word)
    };
    let written = |command, text: &str, word| (command, text.to_owned(), word);
    vec![
        of_the_lab("sudo mlxlink -d mlx5_3 -m -c", "Effective Physical Errors"),
        of_the_lab("sudo mlxlink -d mlx5_3 -m -c", "State  "),
        of_the_lab("sudo mlxlink -d mlx5_3 -m -c --json", "Effective Physical Errors"),
        of_the_lab("rdma statistic show link mlx5_3/1", "packet_seq_err"),
        of_the_lab("ibdev2netdev", "mlx5_2"),
        written("ethtool -S rail0", &stats(900, 20), "crc"),
        written(
            "grep -H . /sys/class/infiniband/mlx5_0/ports/1/hw_counters/*",
            "/sys/class/infiniband/mlx5_0/ports/1/hw_counters/out_of_sequence:31\n\
             /sys/class/infiniband/mlx5_0/ports/1/hw_counters/packet_seq_err:8\n",
            "out_of_sequence",
        ),
        written(
            "perfquery 7 3",
            "# Port counters: Lid 7 port 3\nSymbolErrorCounter:..............812\nLinkDownedCounter:...............2\n",
            "Symbol",
        ),
        written(
            "lspci -vv -s 18:00.0",
            "\t\tLnkCap:\tPort #0, Speed 32GT/s, Width x16\n\t\tLnkSta:\tSpeed 32GT/s, Width x8 (downgraded)\n",
            "LnkSta",
        ),
        written(
            "dmesg",
            "[  700.000000] mlx5_core 0000:5e:00.0 rail2: Link down\n[  704.500000] mlx5_core 0000:5e:00.0 rail2: Link up\n",
            "down",
        ),
        written(
            "show queue counters Ethernet8",
            "     Port    TxQ    Counter/pkts    Counter/bytes    Drop/pkts    Drop/bytes\n\
             ---------  -----  --------------  ---------------  -----------  ------------\n\
             Ethernet8    UC3           9,000           81,000        2,400        21,600\n\
             Ethernet8    UC4               0                0            0             0\n",
            "UC3",
        ),
    ]
}

#[test]
fn a_marked_line_reads_as_it_did_unmarked_in_every_tool() {
    let mut misread = Vec::new();
    for (command, text, word) in samples() {
        let plain = readings(text.clone(), command);
        assert!(!plain.is_empty(), "{command}");
        let line = text.lines().find(|line| line.contains(word)).unwrap();
        let own = line.trim_start();
        let value = own.rsplit([' ', ':', '.']).next().unwrap();
        let (indent, start) = (&line[..line.len() - own.len()], &line[..line.len() - value.len()]);
        for mark in MARKS {
            let mut marked = vec![format!("{indent}{}", mark.replace('@', own))];
            if !mark.contains(' ') && value.chars().all(char::is_alphanumeric) {
                marked.push(format!("{start}{}", mark.replace('@', value)));
            }
            marked.retain(|marked| readings(text.replacen(line, marked, 1), command) != plain);
            misread.extend(marked.iter().map(|line| line.replace("   ", "")));
        }
    }
    assert!(misread.is_empty(), "{misread:#?}");
}

#[test]
fn a_marked_prompt_still_names_its_host_and_port() {
    let case = paste(&format!("**ops@n1:~$ ethtool -S rail0**\n{}", stats(4, 9)));
    assert_eq!(case.crc(), ["n1 rail0 4->"]);
}

#[test]
fn wrapped_lines_are_joined_again() {
    let counters = "link mlx5_0/1 rx_write_requests 81 out_of_buffer 0 out_of_sequence 123456789 \
        packet_seq_err 4 rnr_nak_retry_err 0 local_ack_timeout_err 912 np_cnp_sent 7 rp_cnp_handled 3";
    let logged = "[  700.000000] mlx5_core 0000:5e:00.0: poll_health:819:(pid 0): device's health compromised - reached miss count";
    let at_words = |line: &str| {
        let mut lines = vec![String::new()];
        for word in line.split(' ') {
            if lines.last().unwrap().len() + word.len() > 74 {
                lines.push(String::new());
            }
            lines.last_mut().unwrap().extend([word, " "]);
        }
        lines.join("\n")
    };
    let at_columns = |line: &str| {
        let pieces = line.as_bytes().chunks(72).map(|piece| String::from_utf8_lossy(piece));
        pieces.collect::<Vec<_>>().join("\n")
    };
    for (command, line) in [("rdma statistic show", counters), ("dmesg", logged)] {
        let whole = readings(format!("{line}\n"), command);
        for wrapped in [at_words(line), at_columns(line)] {
            assert_eq!(readings(format!("{wrapped}\n"), command), whole, "{wrapped}");
        }
    }
    let parted =
        paste("$ ethtool -S rail0\nNIC statistics:\n rx_crc_errors_phy:\n900\n rx_bytes_phy: 5\n");
    assert_eq!(parted.crc(), ["rail0 900->"]);
}

#[test]
fn a_wrapped_table_is_unread_and_not_empty() {
    let table = "      QUEUE       STATUS    STORM DETECTED/RESTORED    TX OK/DROP    RX OK/DROP\nTX LAST OK/DROP    RX LAST OK/DROP\n\
        -----------  -----------  -------------------------  ------------  ------------\n-----------------  -----------------\n\
        Ethernet8:3      stormed                        4/3         0/912           0/0\n0/912                0/0\n";
    let text =
        format!("$ ethtool -S rail0\n{}admin@leaf1:~$ show pfcwd stats\n{table}", stats(0, 9));
    assert_eq!(paste(&text).lines(LineStatus::Unread), ["6-11"]);
}

#[test]
fn another_tools_trouble_inside_an_output_is_unread() {
    for (stray, unread) in [
        ("port 7: 412 uncorrectable blocks", vec!["8"]),
        ("Mar  4 10:00:01 agg1 %LINK-3-UPDOWN: port 7 changed state to down", vec!["8"]),
        ("fcs_errors=991", vec!["8"]),
        ("fcs_errors=0", vec![]),
        ("can you look at this?", vec![]),
    ] {
        let report = mlxlink(0, 9.0).replace("4x\n", &format!("4x\n{stray}\n"));
        let case = paste(&format!("root@n1:~# mlxlink -d mlx5_0 -c\n{report}"));
        assert_eq!(case.lines(LineStatus::Unread), unread, "{stray}");
        assert!(case.evidence.captures.iter().all(|capture| !capture.stdout.contains(stray)));
    }
}
