use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixStream};
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Process, SITE, Site};

#[test]
fn systemd_is_told_ready_once_the_sockets_answer_then_alive_then_stopping() {
    let site = Site::with(SITE);
    let name = format!("headgate-test-{}", std::process::id());
    let socket = UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    let mut told = std::iter::repeat_with(|| {
        let mut message = [0; 32];
        let length = socket.recv(&mut message).unwrap();
        String::from_utf8_lossy(&message[..length]).into_owned()
    });
    let mut command = site.command(&["run", "--listen", "127.0.0.1:0"]);
    command.env("NOTIFY_SOCKET", format!("@{name}")).env("WATCHDOG_USEC", "400000").stderr(Stdio::null());
    let mut daemon = Process(command.spawn().unwrap());

    assert_eq!(told.next().unwrap(), "READY=1");
    for door in ["admin.sock", "mcp.sock"] {
        UnixStream::connect(site.data().join(door)).unwrap();
    }
    assert_eq!(told.next().unwrap(), "WATCHDOG=1");
    kill_process(Pid::from_child(&daemon.0), Signal::TERM).unwrap();
    assert_eq!(told.take(30).find(|message| message != "WATCHDOG=1").unwrap(), "STOPPING=1");
    assert!(daemon.0.wait().unwrap().success());
}
