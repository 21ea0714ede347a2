//! What a round will read. A stored record may come from anyone, so what it asks is checked first.

use std::borrow::Cow;

use anyhow::Context;
use evidence::{DeviceEntry, Inventory, SafeName, hostlist};
use record::store::{RecordFile, Store};
use record::{RecordStatus, Round};
use sources::collect::Fleet;
use sources::investigation::Investigation;

use super::prelude::*;
use super::{Ui, commands, dialogue, options};

pub(super) struct Plan<'a> {
    pub question: Question,
    pub inventory: Inventory,
    pub runbooks: Cow<'a, Runbooks>,
}

pub(super) fn this_machine() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// The diagnosis that a further round would build on.
pub(super) fn open_diagnosis(record: &Record) -> Result<&Round> {
    if record.status == RecordStatus::Closed {
        return Err(Error::failed(format!("{} is closed", record.id))
            .hint("if the fault is back, investigate afresh"));
    }
    if record.redacted {
        return Err(
            Error::usage(format!("{} is a redacted copy", record.id)).hint("use the original")
        );
    }
    Ok(record.latest_diagnosis().context("the record holds no diagnosis")?)
}

impl<'a> Plan<'a> {
    pub fn new(question: Question, inventory: Option<Inventory>, runbooks: &'a Runbooks) -> Self {
        Self {
            question,
            inventory: inventory.unwrap_or_default(),
            runbooks: Cow::Borrowed(runbooks),
        }
    }

    /// Reads the record's devices again, with whatever `news` adds to its question.
    pub fn repeating(
        record: &Record,
        news: Question,
        inventory: Option<Inventory>,
        runbooks: &'a Runbooks,
    ) -> Result<Self> {
        let diagnosis = open_diagnosis(record)?;
        if !record.is_live() {
            let (id, flags) = (&record.id, commands::saved_output_flags(record));
            let cause =
                format!("{id} was not read from live devices, so there is nothing to log in to");
            return Err(
                Error::usage(cause).hint(format!("retest it with saved output, as {flags}"))
            );
        }
        let plan = Self::after(diagnosis, news, inventory, runbooks);
        plan.check().map_err(|error| {
            error.within("the record asks for something that no flag could, so nothing was sent")
        })?;
        Ok(plan)
    }

    /// The round's question, inventory and site limits hold, unless newer ones were given.
    pub fn after(
        round: &Round,
        news: Question,
        inventory: Option<Inventory>,
        runbooks: &'a Runbooks,
    ) -> Self {
        let evidence = &round.evidence;
        let mut runbooks = Cow::Borrowed(runbooks);
        if runbooks.limits.iter().all(|limit| limit.site_file.is_none()) {
            for limit in evidence.limits.iter().filter(|limit| limit.site_file.is_some()) {
                runbooks.to_mut().limits.push(limit.clone());
            }
        }
        let inventory = inventory.unwrap_or_else(|| evidence.inventory.clone());
        Self { question: updated(evidence.question.clone(), news), inventory, runbooks }
    }

    /// As the record's hosts were reached, unless the flags say otherwise. A job's pods are found
    /// afresh: they may have moved, and a record must not choose where commands run.
    pub fn reached_by(mut self, connection: &ConnectionOptions, ui: &Ui<'_>) -> Result<Self> {
        let question = &mut self.question;
        let is_a_sweep = !question.swept.is_empty() && !question.qualify;
        question.via = if is_a_sweep {
            connection.via_for_a_sweep(question.via)
        } else {
            connection.via(question.via)
        }?;
        question.symptom.pods = match question.via {
            Some(evidence::Via::Kubernetes) => {
                super::job::JobFacts::on_kubernetes(None, &question.symptom, false, connection, ui)?
                    .pods
            }
            _ => Vec::new(),
        };
        Ok(self)
    }

    pub fn investigation<'b>(&'b self, fleet: &'b mut dyn Fleet) -> Investigation<'b> {
        Investigation::new(self.question.clone(), self.inventory.clone(), &self.runbooks, fleet)
    }

    /// Shows the logins before they are tried, and asks first about a record from outside the store.
    pub fn announce(&self, file: &RecordFile, store: &Store, ui: &Ui<'_>) -> Result<()> {
        let swept = hostlist::compress(self.question.swept.iter().map(String::as_str));
        let swept = Some(swept).filter(|hosts| !hosts.is_empty() && self.question.host.is_none());
        let logins = self.devices().into_iter().map(|device| self.login_in_words(device));
        let logins: Vec<String> = swept.into_iter().chain(logins).collect();
        Ui::tell(&format!("Reading {}, and the far end of each link.", logins.join(", ")));
        let is_own = store.folder().canonicalize().ok().as_deref()
            == file.path().canonicalize().ok().as_deref().and_then(|path| path.parent());
        if ui.may_prompt
            && !is_own
            && !dialogue::confirm("This record is not from your store. Log in to these?", false)?
        {
            return Err(Error::failed("nothing was sent")
                .hint("give --inventory to replace the record's logins with your own"));
        }
        Ok(())
    }

    fn devices(&self) -> Vec<&String> {
        let Question { host, more_hosts, switch, baseline_hosts, peer, corrections, .. } =
            &self.question;
        let cables = corrections.iter().chain(&self.inventory.cable).map(|cable| &cable.switch);
        let named = host.iter().chain(more_hosts).chain(switch).chain(baseline_hosts).chain(peer);
        basics::distinct(named.chain(cables).chain(self.inventory.device.keys()))
    }

    fn login_in_words(&self, device: &str) -> String {
        if self.question.local && self.question.host.as_deref() == Some(device) {
            return format!("{device} (this machine)");
        }
        let entry = self.inventory.login(device).filter(|(_, it)| !it.is_only_a_position());
        let Some((_, DeviceEntry { address, user, port, identity_file, .. })) = entry else {
            return device.to_owned();
        };
        let parts = [
            address.as_ref().map(|address| format!("at {address}")),
            port.map(|port| format!("port {port}")),
            user.as_ref().map(|user| format!("as {user}")),
            identity_file.as_ref().map(|key| format!("with the key {}", key.display())),
        ];
        format!("{device} ({})", parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }

    fn check(&self) -> Result<()> {
        let question = &self.question;
        let cables = question.corrections.iter().chain(&self.inventory.cable);
        let ports =
            cables.flat_map(|cable| [&cable.nic, &cable.switch_port]).chain(&question.switch_port);
        let logins = self.inventory.device.values();
        let accounts = logins.clone().flat_map(|login| login.address.iter().chain(&login.user));
        // An IPv6 address may start with a colon.
        let accounts = accounts.filter(|word| word.parse::<std::net::IpAddr>().is_err());
        let devices = self.devices().into_iter().chain(&question.swept);
        for name in devices.chain(&question.devices).chain(ports).chain(accounts) {
            SafeName::new(name)?;
        }
        for key in logins.filter_map(|login| login.identity_file.as_ref()) {
            let path = key.to_string_lossy();
            if path.starts_with('-')
                || path.contains(|c: char| c.is_control() || "\"'$%`".contains(c))
            {
                return Err(Error::failed(format!("{path:?} is not a plain path of a key file")));
            }
        }
        if let Some(window) = question.window {
            options::time(&window.0.to_string())
                .map_err(|problem| Error::failed(format!("its window: {problem}")))?;
        }
        Ok(())
    }
}

fn updated(old: Question, news: Question) -> Question {
    fn or<T>(new: Vec<T>, old: Vec<T>) -> Vec<T> {
        if new.is_empty() { old } else { new }
    }
    let is_recabled = news.switch_port.is_some();
    Question {
        // What was local to the record's author is a host to log in to from anywhere else.
        local: old.local && old.host.as_ref().or(old.swept.first()) == Some(&this_machine()),
        // A record cannot ask for traffic, or for peaks, which reading resets for everyone.
        buffer_peaks: news.buffer_peaks,
        traffic: news.traffic,
        devices: or(news.devices, old.devices),
        corrections: if is_recabled { Vec::new() } else { old.corrections },
        switch: news.switch.or(old.switch),
        switch_port: news.switch_port.or(old.switch_port),
        baseline_hosts: or(news.baseline_hosts, old.baseline_hosts),
        peer: news.peer.or(old.peer),
        follow: news.follow || old.follow,
        no_bursts: news.no_bursts || old.no_bursts || news.traffic.is_some(),
        only: or(news.only, old.only),
        window: news.window.or(old.window),
        past: None,
        symptom: old.symptom.updated(news.symptom),
        ..old
    }
}
