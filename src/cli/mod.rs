//! Arguments and printing. What a command does is a tool's business.

mod access;
mod accounts;
mod approvals;
mod arguments;
mod ask;
mod assistant;
mod backup;
mod call;
mod connect;
mod connections;
mod control;
mod doctor;
mod knowledge;
mod map;
mod notes;
mod notify;
mod plan;
mod print;
mod profiles;
mod program;
mod relay;
mod scan;
mod schedule;
mod serving;
mod session;
mod set_clock;
mod settings;
mod sign_in;
mod sources;
mod spreadsheet;
mod status;
mod teams;
mod timeline;

use std::io::ErrorKind;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};
use headgate_serve::connect::DEFAULT_FOLDER;
use headgate_store::Folder;

/// An error with an exit code of its own.
#[derive(Debug, thiserror::Error)]
enum Exit {
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Unconfirmed(String),
}

pub fn main() -> ExitCode {
    let Err(error) = run(Arguments::parse()) else { return ExitCode::SUCCESS };
    if error.is::<print::Closed>() {
        return ExitCode::SUCCESS;
    }
    let denied = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    let hint =
        denied.into_iter().any(|cause| cause.kind() == ErrorKind::PermissionDenied).then_some(" Try sudo.");
    print::note(&format!("error: {error:#}{}", hint.unwrap_or_default()));
    ExitCode::from(match error.downcast_ref() {
        Some(Exit::Usage(_)) => 2,
        Some(Exit::Unconfirmed(_)) => 3,
        None => 1,
    })
}

fn run(Arguments { data, command }: Arguments) -> Result<()> {
    let folder = &Folder::new(data.as_deref().unwrap_or(Path::new(DEFAULT_FOLDER)));
    match command {
        Command::Demo(address) => serving::demo(data.as_deref(), address.listen),
        Command::Run(address) => serving::run(folder, address.listen),
        Command::Mcp { url, fingerprint } => serving::mcp(folder, url, fingerprint),
        Command::Relay(arguments) => relay::run(data.as_deref(), folder, arguments),
        Command::Connect(options) => connect::connect(folder, options),
        Command::Init { site } => settings::init(folder, site.as_deref()),
        Command::Apply { file, dry_run } => settings::apply(folder, &file, dry_run),
        Command::Program(command) => program::run(folder, command),
        Command::Map(command) => map::run(folder, command),
        Command::Export => settings::export(folder),
        Command::Profiles { name: Some(name), .. } => profiles::show(&name),
        Command::Profiles { name: None, format } => profiles::list(format),
        Command::Plan { file, from, to, format } => plan::plan(&file, from, to, format),
        Command::Status(format) => status::status(folder, format),
        Command::Log { name, listing } => status::log(folder, name, &listing),
        Command::Why { name, hours, format } => status::why(folder, name, hours, format),
        Command::Backup { file, salvage } => backup::backup(folder, &file, salvage),
        Command::Restore { file, force } => backup::restore(folder, &file, force),
        Command::Clock { set: Some(time), .. } => set_clock::set(folder, &time),
        Command::Clock { trust, set: None } => status::clock(folder, trust),
        Command::On { name, duration, jog, level } => control::on(folder, name, duration, jog, level),
        Command::Mode { name, mode, duration } => control::mode(folder, name, mode, duration),
        Command::RainDelay { duration: None, until: None, clear: false } => status::rain_delay(folder),
        Command::RainDelay { duration, until, .. } => control::rain_delay(folder, duration, until),
        Command::Pass { action, name } => control::pass(folder, name, action),
        Command::Off { name } => control::off(folder, name),
        Command::Stop { all } => control::stop(folder, all),
        Command::Resume => control::resume(folder),
        Command::Ack { alarm } => control::acknowledge(folder, alarm),
        Command::Note(command) => notes::note(folder, command),
        Command::Advice(command) => notes::advice(folder, command),
        Command::Csv(options) => spreadsheet::export(folder, options),
        Command::Teams(command) => teams::run(folder, command),
        Command::Notify(command) => notify::run(folder, command),
        Command::Doctor(options) => doctor::doctor(folder, options),
        Command::Scan(options) => scan::scan(folder, options),
        Command::Completions { shell } => completions(shell),
        Command::Schedule(command) => schedule::run(folder, command),
        Command::Knowledge(command) => knowledge::run(folder, command),
        Command::Source(command) => sources::run(folder, command),
        Command::Connection(command) => connections::run(folder, command),
        Command::Sandbox { inside: true } => Ok(headgate_assistant::public::serve_inside()?),
        Command::Sandbox { inside: false } => Err(headgate_assistant::public::enter().into()),
        Command::ReadPdf => headgate_records::sources::pdf::serve(),
        Command::ShrinkPicture { side } => headgate_records::picture::serve(side),
        Command::SafeOff => control::safe_off(folder),
        Command::Approvals(format) => approvals::list(folder, format),
        Command::Approve { id, yes } => approvals::approve(folder, &id, yes),
        Command::Reject { id } => approvals::reject(folder, &id),
        Command::Key(command) => accounts::key(folder, command),
        Command::User(command) => accounts::user(folder, command),
        Command::Group(command) => access::group(folder, command),
        Command::Ai(command) => access::ai(folder, command),
        Command::Ask(question) => ask::ask(folder, question),
        Command::Assistant(command) => assistant::run(folder, command),
        Command::Audit(listing) => accounts::audit(folder, &listing),
        Command::Call { tool: Some(tool), arguments } => call::call(folder, &tool, arguments.as_deref()),
        Command::Call { tool: None, .. } => call::list_tools(),
    }
}

fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "headgate", &mut script);
    print::verbatim(&String::from_utf8(script)?)
}

fn runtime() -> Result<tokio::runtime::Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?)
}
