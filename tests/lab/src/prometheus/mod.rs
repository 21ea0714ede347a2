//! A real Prometheus, VictoriaMetrics or node_exporter on loopback, with the lab's history in it.

mod scrapes;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
pub use scrapes::Scrapes;
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_mins(2);

/// It ends when it is dropped.
pub struct Daemon {
    pub address: String,
    child: Child,
    folder: TempDir,
}

fn succeed(command: &mut Command) -> Result<()> {
    let output = command
        .output()
        .with_context(|| format!("cannot run {command:?}; `make test` installs it"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

impl Daemon {
    /// `ready` is what its log says once it serves.
    fn start(folder: TempDir, mut command: Command, listen: &str, ready: &str) -> Result<Self> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
        let log = folder.path().join("log");
        command.arg(format!("{listen}={address}")).current_dir(folder.path());
        let child = command.stdin(Stdio::null()).stderr(File::create(&log)?).spawn();
        let child =
            child.with_context(|| format!("cannot run {command:?}; `make test` installs it"))?;
        let (mut daemon, began) = (Self { address, child, folder }, Instant::now());
        while !(fs::read_to_string(&log)?.contains(ready)
            && TcpStream::connect(&daemon.address).is_ok())
        {
            ensure!(
                daemon.child.try_wait()?.is_none() && began.elapsed() < PATIENCE,
                "{}",
                fs::read_to_string(&log)?
            );
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(daemon)
    }

    /// `history` writes OpenMetrics. `config` is the text of its configuration file.
    pub fn prometheus(
        history: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>,
        config: &str,
        flags: &[&str],
    ) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut file = BufWriter::new(File::create(folder.path().join("history"))?);
        history(&mut file)?;
        writeln!(file, "# EOF")?;
        file.flush()?;
        let mut backfill = Command::new("promtool");
        succeed(
            backfill
                .args(["tsdb", "create-blocks-from", "openmetrics", "history", "data"])
                .current_dir(folder.path()),
        )?;
        fs::remove_file(folder.path().join("history"))?;
        fs::write(folder.path().join("config"), config)?;
        let mut command = Command::new("prometheus");
        command
            .args([
                "--config.file=config",
                "--storage.tsdb.path=data",
                "--storage.tsdb.retention.time=100y",
            ])
            .args(flags);
        Self::start(folder, command, "--web.listen-address", "Server is ready to receive")
    }

    pub fn victoria_metrics(history: &Scrapes) -> Result<Self> {
        let mut command = Command::new("victoria-metrics");
        command.args(["-storageDataPath=data", "-retentionPeriod=100y"]);
        let daemon =
            Self::start(tempfile::tempdir()?, command, "-httpListenAddr", "starting http server")?;
        let samples = history.series.iter().flat_map(|(name, all)| {
            all.iter().map(move |(at, it)| format!("{name} {it} {at}000\n"))
        });
        fs::write(daemon.file("history"), samples.collect::<String>())?;
        let curl = |path: &str, args: &[&str]| {
            succeed(
                Command::new("curl")
                    .arg("-sSf")
                    .args(args)
                    .arg(daemon.url() + path)
                    .current_dir(daemon.folder.path()),
            )
        };
        curl("/api/v1/import/prometheus", &["--data-binary", "@history"])?;
        // It parses what it was sent in the background.
        std::thread::sleep(Duration::from_secs(1));
        curl("/internal/force_flush", &[])?;
        Ok(daemon)
    }

    /// Its infiniband collector alone, on a tree that stands for `/sys`.
    pub fn node_exporter(sysfs: &Path) -> Result<Self> {
        let mut command = Command::new("prometheus-node-exporter");
        command
            .args(["--collector.disable-defaults", "--collector.infiniband", "--path.sysfs"])
            .arg(sysfs);
        Self::start(tempfile::tempdir()?, command, "--web.listen-address", "Listening on")
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// A file in the folder that it runs in.
    pub fn file(&self, name: &str) -> std::path::PathBuf {
        self.folder.path().join(name)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
