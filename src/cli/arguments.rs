//! The command line's grammar and help.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use headgate_access::{Role, ToolProfile};
use headgate_site::{Name, duration};
use headgate_tools::device::ModeName;
use jiff::civil::Date;

use super::access::{AiCommand, GroupCommand, KeyTools};

pub const LISTEN: &str = "127.0.0.1:5700";
const EXIT_CODES: &str = "\
Exit codes:
  0  done
  1  refused or failed
  2  the command line was not understood
  3  a device did not confirm, so its state is not known";

/// The on-site controller for greenhouses, fields, parks and buildings.
///
/// Try `headgate demo` first. On an appliance, run the other commands with sudo.
#[derive(Parser)]
#[command(name = "headgate", version, after_help = EXIT_CODES)]
pub struct Arguments {
    /// The folder that holds the site's state [default: /var/lib/headgate]
    #[arg(long, global = true, env = "HEADGATE_DATA", value_name = "DIR")]
    pub data: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a simulated nursery with two weeks of history
    ///
    /// It touches no real device. Its data is deleted when it ends, unless --data names a folder for it.
    Demo(Listen),
    /// Create the data folder and the user `admin`
    Init {
        /// A site file to start from
        #[arg(long, value_name = "FILE")]
        site: Option<PathBuf>,
    },
    /// Run the controller
    Run(Listen),
    /// Run a relay, through which sites behind NAT are reached; or enrol a site on one
    ///
    /// A relay keeps its state in /var/lib/headgate-relay, unless --data names another folder.
    Relay(super::relay::Relay),
    /// Make the site what a file says, all or nothing, and show the difference
    ///
    /// Outputs that the file removes or rewires are closed first. Other runs go on.
    Apply {
        /// The site file, or - for standard input
        file: PathBuf,
        /// Only show what would change
        #[arg(long)]
        dry_run: bool,
    },
    /// Print the site as a site file, passwords included
    Export,
    /// Import or export the map, as GeoJSON
    #[command(subcommand)]
    Map(super::map::MapCommand),
    /// List growing programs, and review those that an assistant wrote
    #[command(subcommand)]
    Program(super::program::ProgramCommand),
    /// List the built-in device profiles, or print one to add to a site file and edit
    Profiles {
        /// The profile to print
        #[arg(conflicts_with = "json")]
        name: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Show what a site file would switch, and when. Needs no daemon
    Plan {
        /// The site file, or - for standard input
        file: PathBuf,
        /// The first local day, as YYYY-MM-DD
        #[arg(long, value_name = "DATE", value_parser = parse_date)]
        from: Date,
        /// The last local day
        #[arg(long, value_name = "DATE", value_parser = parse_date)]
        to: Date,
        #[command(flatten)]
        format: Format,
    },
    /// Show alarms, outputs, readings and sequences
    Status(Format),
    /// Switch an output on for a time. A valve's pump follows by itself
    On {
        /// The output's name
        name: String,
        /// Such as 90s, 10m or "1h 30m" [default: the output's default_run]
        #[arg(long = "for", value_name = "DURATION", value_parser = duration::parse)]
        duration: Option<Duration>,
        /// Run a pump for up to 5 s whatever its valves are doing, to check it
        #[arg(long, requires = "duration")]
        jog: bool,
        /// A dimmer's level, or how far to open a vent or curtain, from 0 to 100
        #[arg(long, visible_alias = "position", value_name = "PERCENT", conflicts_with = "jog", value_parser = parse_percent)]
        level: Option<f64>,
    },
    /// Put an output in auto, in hand for a time, or lock it off for maintenance
    Mode {
        /// The output's name
        name: String,
        /// auto: schedules run it. hand: only people do. off: nothing does, across restarts
        #[arg(value_parser = parse_mode)]
        mode: ModeName,
        /// How long hand lasts [default: 1h]
        #[arg(long = "for", value_name = "DURATION", value_parser = duration::parse)]
        duration: Option<Duration>,
    },
    /// Skip scheduled watering for a time. With no option, show the delay
    #[command(group(clap::ArgGroup::new("end").args(["duration", "until", "clear"])))]
    RainDelay {
        /// Such as 48h
        #[arg(long = "for", value_name = "DURATION", value_parser = duration::parse)]
        duration: Option<Duration>,
        /// A local time, such as "2027-06-09 06:00"
        #[arg(long, value_name = "TIME")]
        until: Option<String>,
        /// Lift the delay
        #[arg(long)]
        clear: bool,
    },
    /// Pause or resume a sequence's running pass, or skip its current step
    Pass {
        #[arg(value_parser = pass_command, value_name = "pause|resume|skip")]
        action: headgate_tools::function::PassCommand,
        /// The sequence's name
        name: String,
    },
    /// Switch an output off, or halt a motor, and end every run on it
    Off {
        /// The output's name
        name: String,
    },
    /// Stop water and dosing until `resume`. Holds across restarts, and works with no daemon
    Stop {
        /// Stop lights, heaters and fans too
        #[arg(long)]
        all: bool,
    },
    /// Release a stop. Nothing that was stopped starts again
    Resume,
    /// List coming work items and reservations
    Schedule(super::schedule::ScheduleCommand),
    /// List the assistants' requests that wait for a person
    Approvals(Format),
    /// Show a request, and run it if you agree
    Approve {
        /// The request's id, or its first characters
        id: String,
        /// Do not ask. Needed without a terminal
        #[arg(long, short)]
        yes: bool,
    },
    /// Refuse a request
    Reject {
        /// The request's id, or its first characters
        id: String,
    },
    /// Show what ran, what did not, and why
    Log {
        /// Only this output
        name: Option<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Say why an output is on, or why it did not run, and when it runs next
    Why {
        /// The output's name
        name: String,
        /// How far back to look, 168 at most [default: 24]
        #[arg(long)]
        hours: Option<u32>,
        #[command(flatten)]
        format: Format,
    },
    /// Print sensor history or runs as CSV, in local time
    Csv(super::spreadsheet::Csv),
    /// Write and find notes, with photos
    #[command(subcommand)]
    Note(super::notes::NoteCommand),
    /// Read and review what assistants advise
    #[command(subcommand)]
    Advice(super::notes::AdviceCommand),
    /// Show the latest tool calls
    Audit(Listing),
    /// Acknowledge alarms. Those whose cause is over clear
    Ack {
        /// An alarm's number or name [default: all]
        alarm: Option<String>,
    },
    /// Check the targets that are told of alarms and requests
    #[command(subcommand)]
    Notify(super::notify::NotifyCommand),
    /// Set up the Microsoft Teams bot, and link users to it
    #[command(subcommand)]
    Teams(super::teams::TeamsCommand),
    /// Search, add to and review the knowledge that assistants cite
    #[command(subcommand)]
    Knowledge(super::knowledge::KnowledgeCommand),
    /// Add documents, web pages, services and tables to the knowledge library
    #[command(subcommand)]
    Source(super::sources::SourceCommand),
    /// Connect the assistant to outside MCP servers
    #[command(subcommand)]
    Connection(super::connections::ConnectionCommand),
    /// Be one sandbox for public mode, on standard input and output. systemd runs this
    #[command(hide = true)]
    Sandbox {
        #[arg(long, hide = true)]
        inside: bool,
    },
    #[command(name = headgate_records::sources::pdf::COMMAND, hide = true)]
    ReadPdf,
    #[command(name = headgate_records::picture::COMMAND, hide = true)]
    ShrinkPicture { side: u32 },
    /// Show whether the clock is trusted
    Clock {
        /// Vouch that the time shown is right, so that schedules run without NTP or an RTC
        #[arg(long)]
        trust: bool,
        /// Set the system's clock to the site's local time, like "2027-01-02 14:30", and vouch for it. Needs root
        #[arg(long, value_name = "TIME")]
        set: Option<String>,
    },
    /// Copy the database to a new file, and verify it. Works while the daemon runs
    Backup {
        /// It must not exist. It will hold the site's passwords
        file: PathBuf,
        /// Copy a damaged database, leaving out the history and logs that cannot be read
        #[arg(long)]
        salvage: bool,
    },
    /// Put a backup in the database's place. Stop the daemon first
    ///
    /// The replaced database is kept, waiting requests are void, and water is stopped until `resume`.
    Restore {
        /// A file from `headgate backup`
        file: PathBuf,
        /// Go on even if an output that the backup does not know has not confirmed that it is off
        #[arg(long)]
        force: bool,
    },
    /// Issue, list and revoke assistants' API keys
    #[command(subcommand)]
    Key(KeyCommand),
    /// Add, list, change and remove users
    #[command(subcommand)]
    User(UserCommand),
    /// Limit users to some places and devices
    #[command(subcommand)]
    Group(GroupCommand),
    /// Hide devices from assistants, limit them to advice, or shut them out
    #[command(subcommand)]
    Ai(AiCommand),
    /// Ask the built-in assistant. What it wants to move waits for `approve`
    Ask(super::ask::Question),
    /// Set up the built-in assistant: its models, switches and skills
    #[command(subcommand)]
    Assistant(super::assistant::AssistantCommand),
    /// Call any tool as a person, with no approval, and print its JSON
    Call {
        /// The tool's name. Without it, the tools are listed
        tool: Option<String>,
        /// Its arguments, as a JSON object
        #[arg(value_name = "JSON")]
        arguments: Option<String>,
    },
    /// Print the configuration that connects an assistant to this site
    Connect(super::connect::Connect),
    /// Serve MCP on standard input and output, with the key in HEADGATE_MCP_API_KEY
    Mcp {
        /// A remote Headgate's /mcp address, instead of the local daemon
        #[arg(long)]
        url: Option<String>,
        /// Trust only the certificate with this SHA-256 fingerprint, which the remote daemon logs
        #[arg(long, requires = "url")]
        fingerprint: Option<String>,
    },
    /// Check buses, devices, permissions, clock and disk, and say how to mend each fault. Moves nothing
    ///
    /// It exits with 1 if it finds a problem. Works with or without the daemon.
    Doctor(super::doctor::Doctor),
    /// Find the units on a Modbus bus and their likely profiles, or set a unit's address
    Scan(super::scan::Scan),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Drive every output to its safe state, pumps first. Needs no daemon and no database
    ///
    /// If the daemon is running, it is told to stop everything instead, which holds until `resume`.
    SafeOff,
}

#[derive(Subcommand)]
pub enum KeyCommand {
    /// Issue a key, and print it alone on standard output. It cannot be shown again
    Create {
        /// Whose rights the key has
        #[arg(long, value_parser = Name::new)]
        user: Name,
        /// What to call it, such as "Claude Desktop"
        #[arg(long, value_parser = Name::new)]
        name: Name,
        /// Its tools: lite, operations, configuration (all), or added modules as in operations+automation
        #[arg(long, default_value = "operations")]
        profile: ToolProfile,
        /// It can look, and can ask for nothing
        #[arg(long)]
        readonly: bool,
    },
    /// Change the tools that a key is offered, or how its requests are approved. Its secret stays
    Set(KeyTools),
    /// List the keys
    List(Format),
    /// Revoke a key at once, on open connections too
    Revoke {
        /// Its name or id
        key: String,
        /// Whose, if several users have a key of that name
        #[arg(long)]
        user: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum UserCommand {
    /// Add a user
    Add(UserRole),
    /// List the users
    List(Format),
    /// Give a user another role
    SetRole(UserRole),
    /// Remove a user and their keys
    Remove {
        #[arg(value_parser = Name::new)]
        name: Name,
    },
    #[command(flatten)]
    SignIn(super::sign_in::SignInCommand),
}

#[derive(Args)]
pub struct UserRole {
    #[arg(value_parser = Name::new)]
    pub name: Name,
    /// admin or editor, who can control; or monitor, guest or kiosk, who can only look
    #[arg(long)]
    pub role: Role,
}

#[derive(Args)]
pub struct Listen {
    /// Any address but loopback serves TLS
    #[arg(long, value_name = "ADDR", default_value = LISTEN)]
    pub listen: SocketAddr,
}

#[derive(Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Listing {
    /// How many of the latest to show
    #[arg(long, short = 'n', default_value_t = 30)]
    pub limit: u32,
    #[command(flatten)]
    pub format: Format,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
        .ok_or("write a number from 0 to 100")
}

fn parse_mode(text: &str) -> Result<ModeName, &'static str> {
    serde_json::from_value(text.to_lowercase().into()).map_err(|_| "choose auto, hand or off")
}

/// Only with the year first: 01/02/2027 is two different days.
pub fn parse_date(text: &str) -> Result<Date, String> {
    Date::strptime("%Y-%m-%d", text.trim().replace(['/', '.'], "-"))
        .ok()
        .filter(|date| (1970..9000).contains(&date.year()))
        .ok_or_else(|| "write a date with the year first, like 2027-03-28".to_owned())
}

fn pass_command(word: &str) -> Result<headgate_tools::function::PassCommand, serde_json::Error> {
    serde_json::from_value(word.to_lowercase().into())
}
