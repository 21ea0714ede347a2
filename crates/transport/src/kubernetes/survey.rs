//! Asks a node's pods which tools they have, and shares the commands out among them.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;

use super::exec::Exec;
use super::kubectl::{Kubectl, Refusal, text};
use crate::{Container, Lent};

const LINK_TOOLS: [&str; 2] = ["mlxlink", "mstlink"];
/// How the names begin of the tools that need no view of the node's network.
const OF_THE_GPUS: &str = "nvidia-";
/// A node's RDMA devices. One that a pod has to itself is not among them.
const LIST_DEVICES: &str = "ls -ld /sys/class/infiniband/*/device";

/// What has been learnt of one node's containers.
#[derive(Default)]
pub(super) struct Survey {
    asked: Vec<Answer>,
    /// Why one could not be asked.
    pub refusal: Option<Refusal>,
}

struct Answer {
    container: Container,
    sees_the_nics: bool,
    tools: BTreeSet<String>,
    devices: String,
}

impl Survey {
    pub fn ask(
        &mut self,
        (container, sees_the_nics): (Container, bool),
        tools: &[String],
        kubectl: &Kubectl,
        stop: &AtomicBool,
    ) {
        let tools = tools.iter().filter(|tool| sees_the_nics || tool.starts_with(OF_THE_GPUS));
        let tools = tools.map(String::as_str).collect::<Vec<_>>().join(" ");
        let script = format!(
            "PATH=$PATH:/usr/sbin:/sbin; for tool in {tools}; do command -v $tool >/dev/null && echo has $tool; done; {LIST_DEVICES}; true"
        );
        match text(kubectl.shell(&container).args(["-c", &script]), stop) {
            Ok(said) => {
                let tools = said.lines().filter_map(|line| line.strip_prefix("has "));
                let tools = tools.map(str::to_owned).collect();
                self.asked.push(Answer { container, sees_the_nics, tools, devices: said });
            }
            // An image with no shell explains less than a refusal does.
            Err(_) if self.refusal.as_ref().is_some_and(Refusal::is_forbidden) => {}
            Err(refusal) => self.refusal = Some(Refusal(format!("{container}: {refusal}"))),
        }
    }

    fn has(&self, tool: &str) -> bool {
        self.asked.iter().any(|answer| answer.tools.contains(tool))
    }

    pub fn reads_the_links(&self) -> bool {
        LINK_TOOLS.iter().any(|tool| self.has(tool)) && self.has("ethtool")
    }

    pub fn reads_the_gpus(&self) -> bool {
        self.has("nvidia-smi")
    }

    /// The container with the most tools gets all but what only another has. With it, the plan in words.
    pub fn share_out(&self, lent: &[Lent], kubectl: &Kubectl) -> Option<(Exec, String)> {
        let with_the_nics = self.asked.iter().filter(|answer| answer.sees_the_nics);
        let main = with_the_nics.min_by_key(|answer| Reverse(answer.tools.len()))?;
        let (mut exec, mut words) =
            (Exec::new(kubectl, &main.container), vec![main.container.to_string()]);
        let mut give = |names: Vec<&str>, container: &Container| {
            if !names.is_empty() {
                words.push(format!("{} in {container}", names.join(", ")));
                exec.others.extend(names.into_iter().map(|it| (it.to_owned(), container.clone())));
            }
        };
        let is_hidden =
            |lent: &&Lent| !main.devices.contains(&format!("/infiniband/{}/", lent.rdma));
        let hidden: Vec<&Lent> = lent.iter().filter(is_hidden).collect();
        for of_a_pod in hidden.chunk_by(|a, b| a.to == b.to) {
            give(of_a_pod.iter().map(|it| it.rdma.as_str()).collect(), &of_a_pod[0].to);
        }
        let mut given = main.tools.clone();
        for other in &self.asked {
            let news = other.tools.iter().filter(|tool| given.insert((*tool).clone()));
            give(news.map(String::as_str).collect(), &other.container);
        }
        Some((exec, words.join("; ")))
    }
}
