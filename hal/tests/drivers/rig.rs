//! A `Hal`, and ways to wait for what it reports.

use std::time::Duration;

use headgate_hal::*;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

pub const ON: Switch = Switch::On { limit: Duration::from_secs(60) };
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

pub struct Rig {
    pub hal: Hal,
    reports: UnboundedReceiver<Report>,
    /// Reports that no wait has claimed, oldest first.
    pub unclaimed: Vec<Report>,
    last_command: u64,
}

/// A relay whose id is `id`.
pub fn relay(id: u128, profile: &str, address: &Address, channel: u16) -> Relay {
    Relay {
        id: PointId(id),
        profile: Profile::named(profile).unwrap().clone(),
        address: address.clone(),
        channel,
        polarity: None,
    }
}

pub fn sensor(id: u128, profile: &str, address: &Address, every: Duration) -> Sensor {
    Sensor {
        id: PointId(id),
        profile: Profile::named(profile).unwrap().clone(),
        address: address.clone(),
        every,
    }
}

pub fn wiring(relays: &[Relay], sensors: &[Sensor]) -> Wiring {
    Wiring { relays: relays.to_vec(), sensors: sensors.to_vec(), ..Wiring::default() }
}

pub async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            sleep(Duration::from_millis(2)).await;
        }
    };
    timeout(PATIENCE, wait).await.unwrap();
}

impl Rig {
    pub fn new(wiring: &Wiring) -> Self {
        Self::around(Hal::new, wiring)
    }

    pub fn around(new: impl FnOnce(ReportSender) -> Hal, wiring: &Wiring) -> Self {
        let (sender, reports) = unbounded_channel();
        let mut hal = new(sender);
        hal.configure(wiring);
        Self { hal, reports, unclaimed: Vec::new(), last_command: 0 }
    }

    pub fn give(&mut self, relay: u128, switch: Switch) -> CommandId {
        self.last_command += 1;
        let id = CommandId(self.last_command);
        self.hal.switch(Command { id, relay: PointId(relay), switch });
        id
    }

    pub async fn switch(&mut self, relay: u128, switch: Switch) -> Result<Reported, (Delivery, Fault)> {
        let id = self.give(relay, switch);
        self.outcome(relay, id).await
    }

    pub async fn outcome(&mut self, of: u128, id: CommandId) -> Result<Reported, (Delivery, Fault)> {
        self.claim(|report| match report {
            Report::Relay { relay, state, after } if relay.0 == of && *after >= id => Some(Ok(*state)),
            Report::Failed { command, delivery, fault, .. } if *command == id => {
                Some(Err((*delivery, fault.clone())))
            }
            _ => None,
        })
        .await
    }

    /// The relay's next reported state.
    pub async fn state(&mut self, of: u128) -> Reported {
        self.claim(|report| match report {
            Report::Relay { relay, state, .. } if relay.0 == of => Some(*state),
            _ => None,
        })
        .await
    }

    pub async fn sample(&mut self, of: u128) -> Vec<Result<f64, Fault>> {
        self.claim(|report| match report {
            Report::Sample { sensor, values } if sensor.0 == of => Some(values.clone()),
            _ => None,
        })
        .await
    }

    /// The first sample that is not `old`.
    pub async fn sample_after(&mut self, of: u128, old: &[Result<f64, Fault>]) -> Vec<Result<f64, Fault>> {
        let wait = async {
            loop {
                let values = self.sample(of).await;
                if values != old {
                    return values;
                }
            }
        };
        timeout(2 * PATIENCE, wait).await.unwrap()
    }

    async fn claim<T>(&mut self, pick: impl Fn(&Report) -> Option<T>) -> T {
        let wait = async {
            loop {
                if let Some(index) = self.unclaimed.iter().position(|report| pick(report).is_some()) {
                    return pick(&self.unclaimed.remove(index)).unwrap();
                }
                self.unclaimed.push(self.reports.recv().await.unwrap());
            }
        };
        timeout(PATIENCE, wait).await.unwrap_or_else(|_| panic!("not among {:?}", self.unclaimed))
    }
}

/// A port that stays ours while nothing listens on it, so that no other test can take it.
pub struct Port(TcpSocket);

impl Port {
    pub fn new() -> Self {
        Self(Self::bind(0))
    }

    pub fn number(&self) -> u16 {
        self.0.local_addr().unwrap().port()
    }

    pub fn listen(&self) -> TcpListener {
        Self::bind(self.number()).listen(16).unwrap()
    }

    fn bind(port: u16) -> TcpSocket {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseport(true).unwrap();
        socket.bind(([127, 0, 0, 1], port).into()).unwrap();
        socket
    }
}

/// Serves each connection until the returned set is dropped or shut down.
pub fn serve<F>(port: &Port, client: impl Fn(TcpStream) -> F + Send + 'static) -> JoinSet<()>
where
    F: Future<Output: Send> + Send + 'static,
{
    let listener = port.listen();
    let mut server = JoinSet::new();
    server.spawn(async move {
        let mut clients = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            stream.set_nodelay(true).unwrap();
            clients.spawn(client(stream));
        }
    });
    server
}
