//! Raw output, and where it came from.

use super::prelude::*;

wire! {
    /// A port of a device.
    struct Place = evidence::Place {
        device: String,
        port: String,
    }

    /// The passes of one round, in order.
    enum Stage = evidence::Stage { Map, Before, Settings, During, After, Suspects }

    struct Capture = evidence::Capture {
        id: usize,
        device: String,
        /// Empty when pasted output came without its command.
        command: String,
        stage: Stage,
        /// The port that the command asked about, since many outputs do not name it. The port is empty
        /// for a read of the host's own parts.
        about: Option<Place>,
        /// The file that pasted output came from.
        file: Option<String> = default,
        /// Only pasted output has one.
        origin: Option<Origin> = default,
        started_at: Option<DateTime<Utc>>,
        finished_at: Option<DateTime<Utc>>,
        device_clock: Option<DeviceClock>,
        ending: Ending,
        exit_status: Option<i32>,
        stdout: String,
        stderr: String,
        /// Of stdout followed by stderr.
        sha256: String,
    }

    /// Lines of an input file, counted from 1, both ends included.
    struct Lines = evidence::Lines {
        first: usize,
        last: usize,
    }

    /// What the text around one pasted output told about it.
    struct Origin = evidence::Origin {
        lines: Lines,
        /// For a later reading, the time since the first.
        elapsed: Option<Elapsed> = default,
        /// Its place among the readings between the first and the last.
        turn: usize = default,
        /// It stood under another vendor's prompt, or was a comparison or a wrapped table, so no parser
        /// is trusted with it.
        foreign: bool = default,
        /// Names that no output joins, and that were taken to mean one port of this device.
        same_port: Vec<NicNames> = default,
        /// The readings in the number that the text ends in, where that may have lost digits.
        may_be_cut: Vec<String> = default,
        /// Why it gave no readings. Its text is then not kept.
        withheld: Option<Withheld> = default,
    }

    enum Withheld = evidence::Withheld {
        ToolMissing, NotPermitted, ToolError, NotUnderstood,
    }

    struct Elapsed = evidence::Elapsed {
        #[serde(rename = "interval_s")]
        length: f64,
        told_by: ToldBy,
    }

    enum ToldBy = evidence::ToldBy {
        /// `--interval`.
        Operator,
        /// The times that a logger put before each line.
        Timestamps,
        /// The output of `date` or `show clock`.
        DateLines,
        /// The `sleep` commands between the readings.
        Sleep,
    }

    struct NicNames = evidence::NicNames {
        rdma: Option<String>,
        netdev: Option<String>,
        pci: Option<String>,
        /// A name of any other kind, such as an MST device.
        alias: Option<String>,
    }

    /// The account of all pasted input.
    #[derive(Default)]
    struct Intake = evidence::Intake {
        passages: Vec<Passage>,
        remarks: Vec<Remark>,
    }

    struct Passage = evidence::Passage {
        file: String,
        lines: Lines,
        fate: Fate,
        /// The format that it was read as, or why it was not read.
        detail: String = default,
        capture: Option<usize> = default,
    }

    enum Fate = evidence::LineStatus {
        Read,
        /// A tool's error message, about a port that another command did read.
        Failed,
        /// Not understood, or only an error message. While there is any, no verdict calls the links
        /// healthy.
        Unread,
        /// People's own words.
        Prose,
        /// The output of a command that tells nothing of a link, such as `hostname` or `ls`.
        Irrelevant,
    }

    /// Something about the inputs that the operator should know.
    struct Remark = evidence::Remark {
        kind: RemarkKind,
        text: String,
    }

    enum RemarkKind = evidence::RemarkKind {
        /// The later reading came first, and the two were put in order.
        Reordered,
        /// Every counter that changed fell, and no clock tells which reading is the later.
        WrongOrder,
        DifferentPorts,
        IntervalDisagrees,
        ModuleChanged,
        /// Several outputs name no port, and nothing shows that they are of the same one.
        PortsUnnamed,
        ManyReadings,
        NamesJoined,
        /// A pasted reply repeats counters that a live run had measured.
        LiveWindowKept,
        WindowsOverlap,
        WindowsApart,
        WindowUndated,
    }

    /// The transport that reached a device, and why that one.
    struct Route = evidence::Route {
        /// `builtin`, `openssh`, `local`, `slurm` or `kubernetes`.
        transport: String,
        /// Why that one. For Kubernetes, the pods that the commands ran in.
        reason: String,
    }

    /// A connection that could not be opened, or that is gone for good.
    struct ConnectError = evidence::ConnectError {
        kind: ConnectErrorKind,
        cause: String,
        /// One thing to try, naming the device.
        advice: String,
    }

    /// The kinds of failure that call for different remedies.
    enum ConnectErrorKind = evidence::ConnectErrorKind {
        Unreachable,
        UnknownHostKey,
        ChangedHostKey,
        RevokedHostKey,
        LoginRefused,
        Lost,
        /// The chosen transport, or this machine, cannot do what the device needs.
        Unsupported,
        InvalidName,
        /// The ssh config could not be read.
        BadConfig,
    }

    /// Seconds since the device booted, read on the device around one command.
    struct DeviceClock = evidence::DeviceClock {
        started_s: f64,
        finished_s: f64,
    }

    /// How a command ended. After anything but `Finished` its output is partial.
    enum Ending = evidence::Ending {
        Finished,
        TimedOut,
        OutputCapped,
        /// Ended by a signal that this tool did not send.
        Killed,
        ConnectionLost,
    }
}
