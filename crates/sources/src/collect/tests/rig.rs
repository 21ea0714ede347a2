//! Scripted devices, and what an investigation of them sent and found.

use std::fmt::Write as _;
use std::time::Duration;

use chrono::DateTime;
use diagnose::Assessment;
use diagnose::topology::LinkRole;
use evidence::{Capture, DeviceClock, Ending, Gap, GapKind, Inventory, Output, Question};
use runbooks::Runbooks;

use crate::collect::{Batch, Fleet, Reply};
use crate::investigation::Investigation;

#[derive(Clone)]
pub enum Answer {
    Prints(String),
    Fails(i32, &'static str),
    Hangs,
}

pub fn prints(text: impl Into<String>) -> Answer {
    Answer::Prints(text.into())
}

#[derive(Clone)]
pub struct Nic {
    pub rdma: &'static str,
    pub netdev: &'static str,
    pub pci: &'static str,
    pub layer: &'static str,
    pub state: &'static str,
    pub gbps: u32,
    pub lid: u16,
    pub bond: Option<&'static str>,
    pub is_virtual: bool,
}

/// The Ethernet NIC `mlx5_N`, which is `railN`.
pub fn nic(number: usize) -> Nic {
    Nic {
        rdma: ["mlx5_0", "mlx5_1", "mlx5_2"][number],
        netdev: ["rail0", "rail1", "rail2"][number],
        pci: ["0000:18:00.0", "0000:3b:00.0", "0000:5e:00.0"][number],
        layer: "Ethernet",
        state: "4: ACTIVE",
        gbps: 400,
        lid: 0,
        bond: None,
        is_virtual: false,
    }
}

/// The last answer whose words are in a command wins. Any other tool is not installed.
#[derive(Default)]
pub struct Script {
    answers: Vec<(String, String, Answer)>,
    pub inventory: Inventory,
    elapsed: Duration,
}

impl Script {
    pub fn on(mut self, device: &str, words: &str, answer: Answer) -> Self {
        self.answers.push((device.to_owned(), words.to_owned(), answer));
        self
    }

    pub fn host(mut self, name: &str, nics: &[Nic]) -> Self {
        let (mut links, mut files, mut netdevs) = (String::new(), String::new(), Vec::new());
        for Nic { rdma, netdev, pci, layer, state, gbps, lid, bond, is_virtual } in nics {
            let mut link = |path: &str, target: &str| {
                let _ =
                    writeln!(links, "lrwxrwxrwx 1 root root 0 May 4 09:00 {path} -> ../{target}");
            };
            link(&format!("/sys/class/net/{netdev}/device"), pci);
            bond.inspect(|bond| link(&format!("/sys/class/net/{netdev}/master"), bond));
            netdevs.push(format!(r#"{{"ifname":"{netdev}","flags":["UP"],"mtu":9000}}"#));
            if rdma.is_empty() {
                continue;
            }
            let (device, port) = rdma.split_once('/').unwrap_or((rdma, "1"));
            let folder = format!("/sys/class/infiniband/{device}");
            link(&format!("{folder}/device"), pci);
            if *is_virtual {
                link(&format!("{folder}/device/physfn"), "0000:18:00.0");
            }
            let port = format!("{folder}/ports/{port}");
            let state = format!("{port}/state:{state}\n{port}/link_layer:{layer}\n");
            let _ = writeln!(
                files,
                "{folder}/board_id:BOARD{gbps}\n{state}{port}/rate:{gbps} Gb/sec (4X)\n{port}/lid:{lid:#x}"
            );
            if *layer == "Ethernet" {
                let _ = writeln!(files, "{port}/gid_attrs/ndevs/0:{}", bond.unwrap_or(netdev));
            }
            let counters = ["port_rcv_data", "port_rcv_errors", "port_xmit_wait"]
                .map(|counter| format!("{port}/counters/{counter}:7\n"));
            self = self.on(name, &format!("{port}/counters"), prints(state + &counters.concat()));
        }
        self.on(name, "os-release", prints("ID=debian\n"))
            .on(name, "ls -ld", prints(links))
            .on(name, "/fw_ver", prints(files))
            .on(name, "ip -j link", prints(format!("[{}]", netdevs.join(","))))
            .on(name, "lldpctl", prints(""))
    }

    /// A Cumulus switch. Each port may see a neighbour, given as `HOST NETDEV`.
    pub fn switch(self, name: &str, ports: &[(&str, &str)]) -> Self {
        let port = |(port, neighbour): &(&str, &str)| {
            let mut entry =
                serde_json::json!({"link": {"oper-status": "up", "speed": "400G", "mtu": 9216}});
            if let Some((host, netdev)) = neighbour.split_once(' ') {
                entry["lldp"]["neighbor"][host] =
                    serde_json::json!({"chassis": {"system-name": host}, "port": {"name": netdev}});
            }
            ((*port).to_owned(), entry)
        };
        let table = serde_json::Value::Object(ports.iter().map(port).collect());
        self.on(name, "nv show system", prints("Cumulus Linux")).on(
            name,
            "nv show interface -o json",
            prints(table.to_string()),
        )
    }

    pub fn investigate(mut self, question: Question) -> Outcome {
        let inventory = self.inventory.clone();
        let mut investigation =
            Investigation::new(question, inventory, Runbooks::built_in(), &mut self);
        investigation.run_through();
        Outcome { found: investigation.assess(), captures: investigation.into_evidence().captures }
    }

    fn output(&self, device: &str, line: &str) -> Output {
        let answer =
            self.answers.iter().rfind(|(own, words, _)| own == device && line.contains(words));
        let (ending, exit_status, stdout, stderr) = match answer.map(|(.., answer)| answer) {
            Some(Answer::Prints(text)) => (Ending::Finished, Some(0), text.as_str(), ""),
            Some(Answer::Fails(status, text)) => (Ending::Finished, Some(*status), "", *text),
            Some(Answer::Hangs) => (Ending::TimedOut, None, "", ""),
            None => (Ending::Finished, Some(127), "", "sh: command not found"),
        };
        // No two devices booted together.
        let uptime = self.elapsed.as_secs_f64() + 1e9 / device.bytes().map(f64::from).sum::<f64>();
        let now = DateTime::UNIX_EPOCH + self.elapsed;
        Output {
            started_at: now,
            finished_at: now,
            device_clock: Some(DeviceClock { started_s: uptime, finished_s: uptime }),
            ending,
            exit_status,
            stdout: stdout.to_owned(),
            stderr: stderr.to_owned(),
        }
    }
}

impl Fleet for Script {
    fn run(&mut self, batches: &[Batch]) -> Vec<Reply> {
        let reply = |batch: &Batch| {
            let outputs = batch.jobs.iter().map(|job| Some(self.output(&batch.device, &job.line)));
            Reply { outputs: outputs.collect(), ..Reply::default() }
        };
        batches.iter().map(reply).collect()
    }

    fn elapsed(&self) -> Duration {
        self.elapsed
    }

    fn wait(&mut self, time: Duration) {
        self.elapsed += time;
    }
}

/// About these NICs of the host `gpu1`.
pub fn about(devices: &[&str]) -> Question {
    let devices = devices.iter().map(|&name| name.to_owned()).collect();
    Question { host: Some("gpu1".to_owned()), devices, ..Question::default() }
}

pub struct Outcome {
    pub found: Assessment,
    captures: Vec<Capture>,
}

impl Outcome {
    /// The commands with these words in them, in the order sent.
    pub fn sent(&self, words: &str) -> Vec<&str> {
        let commands = self.captures.iter().map(|capture| capture.command.as_str());
        commands.filter(|command| command.contains(words)).collect()
    }

    pub fn logins(&self) -> Vec<&str> {
        let devices = self.captures.iter().map(|capture| capture.device.as_str());
        devices.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// Each link as `NEAR - FAR`, or as its near end alone.
    pub fn links(&self, part: LinkRole) -> Vec<String> {
        let links = self.found.links.iter().filter(|link| link.part == part);
        links
            .map(|link| match &link.far {
                Some(far) => format!("{} - {}", link.near.place(), far.place()),
                None => link.near.place().to_string(),
            })
            .collect()
    }

    pub fn left_out(&self) -> Vec<String> {
        let ports = self.found.left_out.iter();
        ports.map(|port| format!("{}: {}", port.place.port, port.reason)).collect()
    }

    pub fn has_gap(&self, kind: GapKind) -> bool {
        self.found.gaps.iter().any(|gap| gap.kind == kind)
    }

    /// The gap of this kind with these words in it.
    #[track_caller]
    pub fn gap(&self, kind: GapKind, words: &str) -> &Gap {
        let mut gaps = self.found.gaps.iter();
        let found = gaps.find(|gap| gap.kind == kind && format!("{gap:?}").contains(words));
        found.unwrap_or_else(|| panic!("no {kind:?} with {words:?} in {:#?}", self.found.gaps))
    }
}
