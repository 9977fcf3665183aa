//! With no daemon, no other command stands between a person and a stop.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use headgate_store::Folder;

use crate::harness::{Process, SITE, Site, eventually};

/// Output that takes no more, and its reader, who never reads.
fn blocked_output() -> (OwnedFd, UnixStream) {
    let (mut output, reader) = UnixStream::pair().unwrap();
    output.set_nonblocking(true).unwrap();
    while output.write(&[0; 1024]).is_ok() {}
    output.set_nonblocking(false).unwrap();
    (output.into(), reader)
}

fn assert_starts_stopped(site: &Site) {
    let _daemon = site.start();
    let ran = site.run(&["on", "관수 밸브", "--for", "1m"]);
    assert!(ran.code == 1 && ran.err.contains("stop"), "{ran:?}");
}

#[test]
fn commands_whose_reader_waits_hold_up_neither_a_stop_nor_the_daemon() {
    let site = Site::with(SITE);
    let commands = [(["csv", "runs"], "export_runs"), (["key", "list"], "list_keys")];
    let mut waiting = commands.map(|(arguments, tool)| {
        let (output, reader) = blocked_output();
        let command = Process(site.command(&arguments).stdout(output).spawn().unwrap());
        eventually(|| site.ok(&["audit"]).contains(tool));
        (command, reader)
    });
    site.ok(&["stop"]);
    assert_starts_stopped(&site);
    assert!(waiting.iter_mut().all(|(command, _)| command.0.try_wait().unwrap().is_none()));
}

#[test]
fn a_stop_closes_the_outputs_while_another_has_the_folder_and_is_saved_afterwards() {
    let site = Site::with(SITE);
    let lock = Folder::new(site.data()).lock().unwrap();
    let mut stop =
        Process(site.command(&["stop"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let said = BufReader::new(stop.0.stdout.as_mut().unwrap()).lines().next();
    assert_eq!(said.unwrap().unwrap(), "Every output is off (3 confirmed).");
    drop(lock);
    assert!(stop.0.wait().unwrap().success());
    assert_starts_stopped(&site);
}
