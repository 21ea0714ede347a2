//! Step 1 from what the operator has: a job's logs (`--from`), and its name in Slurm or Kubernetes (`--job`).

use std::sync::atomic::AtomicBool;

use chrono::{DateTime, Local, TimeDelta, Utc};
use evidence::job::{Correlation, JobPod, LogSuspect, Moment, SlurmJob};
use evidence::{Ending, Evidence, SafeName, Symptom, dated, same_device};
use sources::collect::{Fleet, RunningJob};
use sources::investigation::run_here;
use sources::kubernetes::{PodLogs, Workload, place_on_nodes};
use sources::paste::Pasted;
use sources::saved;

use super::Ui;
use super::prelude::*;

/// One investigation reads every port of this many hosts and of their switches. More are swept.
pub(super) const MOST_HOSTS: usize = 8;
const SLURM_DEADLINE: Duration = Duration::from_secs(10);
const NOT_FOUND_STATUS: i32 = 127;

/// All that the logs and the scheduler say of one job.
#[derive(Default)]
pub(super) struct JobFacts {
    pub logs: Option<Box<Correlation>>,
    pub slurm: Option<SlurmJob>,
    pub pods: Vec<JobPod>,
    /// Devices' output that came with the logs.
    pub pasted: Pasted,
}

/// How to reach the hosts of a job that still runs.
#[derive(Clone, Copy)]
pub(super) struct Logins<'a> {
    pub site: &'a SiteOptions,
    pub connection: &'a ConnectionOptions,
    pub window: Duration,
}

impl Logins<'_> {
    fn ask(self, id: &str, slurm: &SlurmJob, ui: &Ui<'_>) -> Result<Option<RunningJob>> {
        let Some(started) = slurm.started.filter(|_| slurm.state == "RUNNING").and_then(in_utc)
        else {
            return Ok(None);
        };
        let mut hosts =
            JobFacts { slurm: Some(slurm.clone()), ..JobFacts::default() }.hosts().into_iter();
        let question =
            Question { host: hosts.next(), more_hosts: hosts.collect(), ..Question::default() };
        let evidence = Evidence {
            question,
            inventory: self.site.inventory()?.unwrap_or_default(),
            ..Evidence::default()
        };
        let (runbooks, mut fleet) = (self.site.overlay.load()?, self.connection.fleet(false)?);
        let job = ui.busy("Asking the job's processes", || {
            RunningJob::ask((id, started), evidence, self.window, &runbooks, &mut fleet)
        })?;
        if fleet.is_interrupted() { Err(Error::interrupted(None)) } else { Ok(Some(job)) }
    }
}

impl JobFacts {
    pub fn from_logs(files: &[PathBuf], ui: &Ui<'_>) -> Result<Self> {
        let saved = reading(ui, |progress| saved::read_beside_a_live_round(files, progress))?;
        Ok(Self { logs: saved.logs, pasted: saved.pasted, ..Self::default() })
    }

    /// Finds the job's pods, and reads their logs beside `files`. With no `files`, it reads no log.
    pub fn on_kubernetes(
        files: Option<&[PathBuf]>,
        symptom: &Symptom,
        needs_hosts: bool,
        connection: &ConnectionOptions,
        ui: &Ui<'_>,
    ) -> Result<Self> {
        let (cluster, never) = (connection.cluster(), AtomicBool::new(false));
        let find = |name| {
            ui.busy("Finding the job's pods", || Workload::find(name, cluster.kubectl(), &never))
        };
        let workload = match symptom.job.as_deref().map(find).transpose() {
            Err(error) if !needs_hosts => {
                Ui::warn(&Error::from(error).in_one_line());
                None
            }
            found => found?,
        };
        let (Some(workload), Some(files)) = (&workload, files) else {
            let pods = workload.map(|it| it.pods()).unwrap_or_default();
            return Ok(Self { pods, ..Self::from_logs(files.unwrap_or_default(), ui)? });
        };
        if files.iter().any(|file| {
            file.as_os_str() == "-" || file.exists() && !file.is_file() && !file.is_dir()
        }) {
            return Err(Error::usage("beside a Kubernetes job, --from takes no pipe")
                .hint("save it in a file"));
        }
        let fetched =
            ui.busy("Fetching the pods' logs", || PodLogs::fetch(workload, &cluster, &never))?;
        let mut job = Self { pods: workload.pods(), ..Self::from_logs(files, ui)? };
        let all: Vec<_> = files.iter().cloned().chain([fetched.folder.path().to_owned()]).collect();
        // A job may log nothing that is of use here, and what it prints is no device's output.
        match reading(ui, |progress| saved::read(&all, None, progress)) {
            Ok(saved) => job.logs = saved.logs,
            Err(error) => Ui::warn(&Error::from(error).in_one_line()),
        }
        match &mut job.logs {
            Some(logs) => place_on_nodes(logs, workload, &fetched),
            None => fetched.lacking.iter().take(3).for_each(|it| Ui::warn(it)),
        }
        Ok(job)
    }

    /// Asks Slurm and reads the logs. Slurm's failure is an error only when the caller
    /// `needs_hosts` and the logs name none: otherwise the id is just a label.
    pub fn find(
        files: &[PathBuf],
        symptom: &Symptom,
        needs_hosts: bool,
        logins: Option<Logins<'_>>,
        ui: &Ui<'_>,
    ) -> Result<Self> {
        let Some(id) = symptom.job.as_deref() else { return Self::from_logs(files, ui) };
        let since = symptom.began_at.filter(|_| !symptom.is_undated());
        let answer = is_a_slurm_id(id).then(|| ui.busy("Asking Slurm", || ask_slurm(id, since)));
        let running = match (&answer, logins) {
            (Some(Ok(Some(slurm))), Some(logins)) if needs_hosts => logins.ask(id, slurm, ui)?,
            _ => None,
        };
        let fetched = running.iter().flat_map(|it| &it.files);
        let mut job =
            Self::from_logs(&files.iter().chain(fetched).cloned().collect::<Vec<_>>(), ui)?;
        if let Some(running) = running {
            if !running.cut_short.is_empty() {
                let ranks = basics::first_of(&running.cut_short, 8);
                Ui::warn(&format!(
                    "the dumps of ranks {ranks} are damaged or over 6 MB; copy them here and give them with --from"
                ));
            }
            job.logs
                .iter_mut()
                .for_each(|logs| sources::logs::add_processes(logs, &running.processes));
        }
        let is_needed = needs_hosts && job.hosts().is_empty();
        match answer {
            None if is_needed => {
                return Err(Error::usage(format!("{id:?} is no Slurm job id")).hint(
                    "for a Kubernetes job add --via kubernetes, or name the host with --host",
                ));
            }
            Some(Ok(None)) if is_needed => {
                return Err(Error::failed(format!(
                    "cannot find the hosts of job {id}: neither scontrol nor sacct is on this machine\nRun this on a login node, or name the host with --host."
                )));
            }
            None => {}
            Some(Ok(slurm)) => job.slurm = slurm,
            Some(Err(error)) if is_needed => return Err(error),
            Some(Err(error)) => Ui::warn(&error.in_one_line()),
        }
        Ok(job)
    }

    /// Every host of the job that can be logged in to, the suspects first.
    pub fn hosts(&self) -> Vec<String> {
        let suspects = self.suspects().iter().map(|suspect| &suspect.host);
        let logged = self.logs.iter().flat_map(|logs| &logs.hosts);
        // Slurm's names are the cluster's own. A job in a container may log others.
        let all: Vec<&String> = match &self.slurm {
            // The logs may be of a run whose hosts Slurm no longer knows.
            Some(slurm) if slurm.restarts > 0 => {
                let is_new = |name: &&String| !slurm.hosts.iter().any(|it| same_device(it, name));
                let blamed = suspects.clone().filter(|name| logged.clone().any(|it| it == *name));
                blamed.filter(is_new).chain(&slurm.hosts).collect()
            }
            Some(slurm) => slurm.hosts.iter().collect(),
            None if self.pods.is_empty() => logged.collect(),
            None => basics::distinct(self.pods.iter().map(|pod| &pod.node)),
        };
        let spelt = |name: &String| all.iter().copied().find(|host| same_device(host, name));
        let mut hosts: Vec<&String> = suspects.filter_map(spelt).collect();
        let rest: Vec<&String> = all.iter().copied().filter(|host| !hosts.contains(host)).collect();
        hosts.extend(rest);
        // A log must not choose the account.
        let is_safe = |host: &&String| SafeName::new(host).is_ok() && !host.contains('@');
        hosts.into_iter().filter(is_safe).cloned().collect()
    }

    /// The host of the rank that the operator names; else those with the most telling sign; else,
    /// since a slow link slows every rank alike, all of the job's.
    pub fn hosts_to_examine(&self, rank: Option<u32>) -> Vec<String> {
        let mut ranks = self.logs.iter().flat_map(|logs| &logs.ranks);
        let of_rank = ranks.find(|known| Some(known.number) == rank).map(|known| &known.host);
        let sign = self.suspects().first().map(|suspect| suspect.sign);
        let likeliest = self.suspects().iter().filter(|suspect| Some(suspect.sign) == sign);
        let named: Vec<&String> = match of_rank {
            Some(host) => vec![host],
            None => likeliest.map(|suspect| &suspect.host).collect(),
        };
        let (chosen, rest): (Vec<_>, Vec<_>) = self
            .hosts()
            .into_iter()
            .partition(|host| named.iter().any(|name| same_device(host, name)));
        if chosen.is_empty() { rest } else { chosen }
    }

    /// Whether there is something to judge with no host to read: dumps name ranks alone.
    pub fn stands_alone(&self) -> bool {
        self.logs.as_ref().is_some_and(|it| it.dumps + it.traces + it.causes.len() > 0)
    }

    /// Fills in what the operator left open. `host` is the one that the verdict will be about.
    pub fn describe(&self, symptom: &mut Symptom, host: Option<&str>) {
        let logs = self.logs.as_deref();
        symptom.figure = logs.and_then(|logs| logs.symptom.clone());
        if let Some(trouble) = symptom.figure.as_ref().filter(|figure| figure.is_trouble) {
            symptom.text.get_or_insert_with(|| trouble.to_string());
            let is_meant = |it: &&LogSuspect| host.is_none_or(|host| same_device(&it.host, host));
            symptom.rank = symptom.rank.or_else(|| self.suspects().iter().find(is_meant)?.rank);
        }
        let onset = logs.and_then(|logs| in_utc(logs.began.as_ref()?.at));
        if let Some(onset) = onset {
            symptom.since.get_or_insert_with(|| onset.format("%F %T UTC").to_string());
        }
        // A run that has ended was in trouble at its end, and one that goes on may be from its start.
        let by_slurm = || {
            let job = self.slurm.as_ref()?;
            in_utc(job.failed_run.as_ref().map(|run| run.ended).or(job.ended).or(job.started)?)
        };
        let by_pods = || {
            let failed = self.pods.iter().filter_map(|pod| pod.failed_at).min();
            failed.or_else(|| self.pods.iter().filter_map(|pod| pod.started).min())
        };
        symptom.began_at = symptom.began_at.or(onset).or_else(by_slurm).or_else(by_pods);
        symptom.pods.clone_from(&self.pods);
        symptom.logs.clone_from(&self.logs);
        symptom.slurm.clone_from(&self.slurm);
    }

    fn suspects(&self) -> &[LogSuspect] {
        self.logs.as_ref().map_or(&[], |logs| &logs.suspects)
    }
}

/// Goes to stderr even with nobody watching, since it says why these hosts are logged in to.
pub(super) fn tell(question: &Question) {
    if question.symptom.logs.is_some()
        || question.symptom.slurm.is_some()
        || !question.symptom.pods.is_empty()
    {
        Ui::explain(|screen| report::job(screen, question));
    }
}

/// Reads saved evidence under a progress bar.
pub(super) fn reading<T>(ui: &Ui<'_>, read: impl FnOnce(saved::OnProgress<'_>) -> T) -> T {
    let bar = ui.reading_bar();
    let found = read(&|read, total| {
        bar.set_length(total.max(read));
        bar.set_position(read);
    });
    bar.finish_and_clear();
    found
}

/// `4512`, an array's `4512_7`, or a heterogeneous job's `4512+1`.
pub(super) fn is_a_slurm_id(id: &str) -> bool {
    id.splitn(2, ['_', '+'])
        .all(|part| !part.is_empty() && part.bytes().all(|c| c.is_ascii_digit()))
}

/// None where Slurm is not installed. scontrol forgets a job minutes after it ends, and its earlier
/// runs at once; sacct does not. Runs that ended before `since` are left out.
fn ask_slurm(id: &str, since: Option<DateTime<Utc>>) -> Result<Option<SlurmJob>> {
    // A time is often given to the hour, and the failure may be just before it.
    let is_recent = |ended: Moment| {
        in_utc(ended).zip(since).is_none_or(|(ended, since)| since - ended < TimeDelta::hours(1))
    };
    let present = slurm_says(&format!("scontrol show job {id}"))
        .map(|output| Ok(sources::logs::slurm::from_scontrol(&output?, &is_recent)?));
    let answer: Option<Result<SlurmJob>> = match present {
        Some(Ok(job)) if job.failed_run.is_none() => Some(Ok(job)),
        present => {
            let accounted =
                slurm_says(&format!("sacct -P -n -X -D -j {id} -o NodeList,Start,End,State,JobID"))
                    .map(|output| Ok(sources::logs::slurm::from_sacct(&output?, &is_recent)?));
            match (present, accounted) {
                // The accounts may not have heard of the restart yet.
                (Some(Ok(job)), Some(Ok(accounted))) if accounted.restarts == 0 => Some(Ok(job)),
                (_, Some(Ok(job))) => Some(Ok(job)),
                (present, accounted) => present.or(accounted),
            }
        }
    };
    answer.transpose().map_err(|error| error.within(&format!("cannot find the hosts of job {id}")))
}

/// None where the program is not installed.
fn slurm_says(command: &str) -> Option<Result<String>> {
    let line = format!("env SLURM_TIME_FORMAT=%s {command}");
    let output = run_here(line, SLURM_DEADLINE, &AtomicBool::new(false))?;
    match output.ending {
        _ if output.exit_status == Some(NOT_FOUND_STATUS) => None,
        Ending::Finished => Some(Ok(output.stdout + &output.stderr)),
        _ => Some(Err(Error::failed(format!("`{command}` gave no answer")))),
    }
}

/// When the job's trouble began by its logs, or else when it ended.
pub(super) fn failed_at(symptom: &Symptom) -> Option<DateTime<Utc>> {
    let logged = symptom.logs.as_ref().and_then(|logs| {
        logs.began
            .as_ref()
            .map(|onset| onset.at)
            .or_else(|| logs.causes.iter().filter_map(|it| it.at).min())
    });
    let ended = || {
        symptom
            .slurm
            .as_ref()
            .and_then(|job| job.failed_run.as_ref().map(|run| run.ended).or(job.ended))
    };
    let of_a_pod = || symptom.pods.iter().filter_map(|pod| pod.failed_at).min();
    logged.or_else(ended).and_then(in_utc).or_else(of_a_pod)
}

/// A time with no zone is taken to be in this machine's.
fn in_utc(moment: Moment) -> Option<DateTime<Utc>> {
    if moment.is_utc {
        return Some(moment.clock.and_utc());
    }
    Some(moment.clock.and_local_timezone(Local).earliest()?.to_utc())
}

/// `--since` is free text. Words that can be dated also set how far back the kernel's log counts.
pub(super) fn time_meant_by(words: &str) -> Option<DateTime<Utc>> {
    let time = dated(words, &Local::now());
    if time.is_none() {
        Ui::warn(&format!(
            "cannot date {words:?}, so a kernel's messages of the last week all count as recent; a time such as 3h, yesterday or 2026-03-03 09:00 is more exact"
        ));
    }
    time
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_number_goes_to_slurm() {
        assert!(["4512", "4512_7", "4512+1"].into_iter().all(is_a_slurm_id));
        assert!(!["", "llama-70b", "1;id", "1_", "-1", "1_2_3"].into_iter().any(is_a_slurm_id));
    }
}
