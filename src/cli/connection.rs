//! The flags that say how devices are reached, and the fleet that they make.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use clap::{Args, ValueEnum};
use evidence::Via;
use runbooks::Runbooks;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use sources::collect::LiveFleet;
use transport::kubernetes::{Access, Cluster, Kubectl};
use transport::{self, Choice, Connector, PASSWORD_VARIABLE, Password};

use super::dialogue;
use super::error::{Error, Result};
use super::exit::Exit;
use super::options::time;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Args, Default)]
#[command(next_help_heading = "Connection")]
pub(super) struct ConnectionOptions {
    /// How to reach the hosts. Switches are read over SSH [default: ssh, or as in the record]
    #[arg(long, value_enum, value_name = "WAY")]
    via: Option<Way>,
    /// Use this SSH config instead of ~/.ssh/config
    #[arg(long, value_name = "FILE")]
    pub ssh_config: Option<PathBuf>,
    /// The SSH client: auto takes the built-in one for plain hosts, else the system's ssh
    #[arg(long, value_enum, default_value_t = Transport::Auto)]
    transport: Transport,
    /// Give up on any one command after this long [default: 20s on hosts, 30s on switches]
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub command_timeout: Option<Duration>,
    /// Never prompt, even at a terminal
    #[arg(long)]
    pub non_interactive: bool,
    /// Use this kubeconfig instead of kubectl's own
    #[arg(long, value_name = "FILE", help_heading = "Kubernetes")]
    kubeconfig: Option<PathBuf>,
    /// Use this context instead of the current one
    #[arg(long, value_name = "NAME", help_heading = "Kubernetes")]
    context: Option<String>,
    /// The job's namespace, and that of debug pods [default: the context's]
    #[arg(long, short = 'n', value_name = "NAME", help_heading = "Kubernetes")]
    namespace: Option<String>,
    /// Where no pod can read a node's links, create a privileged one of this image, and delete it afterwards
    #[arg(long, value_name = "IMAGE", help_heading = "Kubernetes")]
    debug_image: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Way {
    Ssh,
    /// For a sweep: run this program on them, inside the allocation of --job
    Slurm,
    /// Exec into pods on the nodes, with your kubectl
    Kubernetes,
}

#[derive(Debug, Clone, Copy, Default, ValueEnum)]
enum Transport {
    #[default]
    Auto,
    Builtin,
    Openssh,
}

impl ConnectionOptions {
    /// How a sweep's hosts are reached. `before` is how the record's were.
    pub fn via_for_a_sweep(&self, before: Option<Via>) -> Result<Option<Via>> {
        let via = match self.via {
            None => before,
            Some(Way::Ssh) => None,
            Some(Way::Slurm) => Some(Via::Slurm),
            Some(Way::Kubernetes) => Some(Via::Kubernetes),
        };
        match self.kubernetes_flags().first() {
            Some((flag, _)) if via != Some(Via::Kubernetes) => {
                Err(Error::usage(format!("{flag} is for Kubernetes")).hint("add --via kubernetes"))
            }
            _ => Ok(via),
        }
    }

    /// The same for any other round.
    pub fn via(&self, before: Option<Via>) -> Result<Option<Via>> {
        if self.via == Some(Way::Slurm) {
            return Err(Error::usage("--via slurm is for a sweep")
                .hint("run `fabric-doctor sweep`, or leave it out"));
        }
        self.via_for_a_sweep(before)
    }

    /// Those that were given, with their values. A record never chooses a cluster or an image.
    pub fn kubernetes_flags(&self) -> Vec<(&'static str, String)> {
        let flags = [
            ("--kubeconfig", self.kubeconfig.as_ref().map(|path| path.display().to_string())),
            ("--context", self.context.clone()),
            ("--namespace", self.namespace.clone()),
            ("--debug-image", self.debug_image.clone()),
        ];
        flags.into_iter().filter_map(|(flag, value)| Some((flag, value?))).collect()
    }

    pub fn cluster(&self) -> Cluster {
        Cluster::new(self.access())
    }

    fn access(&self) -> Access {
        let (context, namespace) = (self.context.clone(), self.namespace.clone());
        let kubectl = Kubectl { kubeconfig: self.kubeconfig.clone(), context, namespace };
        Access {
            kubectl,
            debug_image: self.debug_image.clone(),
            tools: Runbooks::built_in().host_tools(),
        }
    }

    /// The first SIGINT, SIGTERM or SIGHUP ends the run in good order; a second ends it at once.
    pub fn fleet(&self, may_prompt: bool) -> Result<LiveFleet> {
        if let Some(config) = self.ssh_config.as_ref().filter(|config| !config.exists()) {
            let cause = format!("the SSH config {} does not exist", config.display());
            return Err(Error::usage(cause).hint("check --ssh-config"));
        }
        let stop = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            let status = Exit::Interrupted as i32;
            signal_hook::flag::register_conditional_shutdown(signal, status, Arc::clone(&stop))?;
            signal_hook::flag::register(signal, Arc::clone(&stop))?;
        }
        let password = move |device: &str| {
            let given =
                std::env::var(PASSWORD_VARIABLE).ok().filter(|password| !password.is_empty());
            given
                .or_else(|| may_prompt.then(|| dialogue::password(device)).flatten())
                .map(Password::new)
        };
        let choice = match self.transport {
            Transport::Auto => Choice::Auto,
            Transport::Builtin => Choice::Builtin,
            Transport::Openssh => Choice::Openssh,
        };
        let options = transport::Options {
            choice,
            ssh_config: self.ssh_config.clone(),
            connect_timeout: CONNECT_TIMEOUT,
            password: Box::new(password),
            kubernetes: self.access(),
        };
        Ok(LiveFleet::new(Connector::new(options), stop))
    }
}
