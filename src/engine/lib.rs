//! The only owner of outputs and buses. It feeds `control` and carries out its effects, on a
//! thread of its own, so that neither a busy door nor a slow disk can delay a valve.

mod confirmation;
mod machine;
mod saver;
mod view;
mod worker;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

pub use confirmation::Unconfirmed;
use headgate_control::{Boot, Controller, Event, Now, Order, Refusal, Voucher};
pub use headgate_control::{Quality, Reading};
use headgate_hal::{Hal, Inspector, ReportSender};
use headgate_site::{Input, OutputId, Site};
use headgate_store::history::History;
use headgate_store::outbox::Outbox;
use headgate_store::{Store, StoreError, memory};
use machine::Clocks;
pub use machine::clock_voucher;
use parking_lot::RwLock;
use tokio::sync::{mpsc, oneshot, watch};
use view::{View, ViewCache};
use worker::{Request, Worker};

/// How long an order waits for the disk before it says that it was not saved.
const SAVE_WITHIN: Duration = Duration::from_secs(3);

/// A handle; clones share one engine.
#[derive(Clone)]
pub struct Engine {
    requests: mpsc::UnboundedSender<Request>,
    shared: Arc<Shared>,
    view: View,
}

struct Shared {
    clocks: Clocks,
    /// A reader locks it only to take a reference. The engine changes it in place, or else a copy if a
    /// reference is out, so no reader holds the engine up, and an unwatched event costs no copy.
    controller: RwLock<Arc<Controller>>,
    site_edits: watch::Sender<()>,
    clock_changes: watch::Sender<()>,
    state_changes: watch::Sender<()>,
    samples: watch::Sender<()>,
    turns: AtomicUsize,
    inspector: Inspector,
    for_assistants: ViewCache,
}

impl Shared {
    fn controller(&self) -> Arc<Controller> {
        self.controller.read().clone()
    }
}

/// Where an engine keeps what it must remember.
#[derive(Clone)]
pub struct Storage {
    pub store: Store,
    pub history: History,
    pub outbox: Outbox,
}

impl Storage {
    pub fn of(store: Store) -> Self {
        Self { history: History::new(&store), outbox: Outbox::load(&store), store }
    }
}

/// What came of an event that was not refused.
#[derive(Debug)]
pub struct Receipt {
    /// The outputs that did not confirm in time.
    pub unconfirmed: Vec<Unconfirmed>,
    /// Why it will not outlast a restart.
    pub unsaved: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("Headgate is not running. Start it with `headgate run`.")]
    NotRunning,
    #[error("This call may look at the equipment, but not move it.")]
    OnlyLooking,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot start the engine: {0}")]
    Thread(#[from] std::io::Error),
}

impl Engine {
    /// Drives every output to its safe state, then runs the site.
    pub fn start(
        site: Site,
        storage: Storage,
        hal: impl FnOnce(ReportSender) -> Hal + Send + 'static,
    ) -> Result<Self, StartError> {
        let boot = recall(&storage.store);
        Ok(Self::spawn(site, boot, Some(storage), hal)?)
    }

    /// For reading and changing settings while no daemon runs. It touches no device.
    pub fn idle(site: Site) -> Self {
        Self::assemble(site, Boot::default()).0
    }

    /// Drives every output to its safe state with no database, and returns those that did not confirm.
    pub async fn safe_off(site: Site) -> Result<Vec<Unconfirmed>, StartError> {
        let site = Site {
            stop_button: None,
            inputs: Vec::new(),
            sequences: Vec::new(),
            functions: Vec::new(),
            ..site
        };
        let engine = Self::spawn(site, Boot::default(), None, Hal::new)?;
        Ok(engine.shut_down().await.map_err(std::io::Error::other)?.unconfirmed)
    }

    fn assemble(site: Site, boot: Boot) -> (Self, mpsc::UnboundedReceiver<Request>) {
        let clocks = Clocks::start();
        let controller = RwLock::new(Arc::new(Controller::new(Arc::new(site), boot, clocks.now())));
        let (requests, inbox) = mpsc::unbounded_channel();
        let shared = Shared {
            clocks,
            controller,
            site_edits: watch::Sender::default(),
            clock_changes: watch::Sender::default(),
            state_changes: watch::Sender::default(),
            samples: watch::Sender::default(),
            turns: AtomicUsize::new(0),
            inspector: Inspector::default(),
            for_assistants: ViewCache::default(),
        };
        (Self { requests, shared: Arc::new(shared), view: View::default() }, inbox)
    }

    fn spawn(
        site: Site,
        boot: Boot,
        storage: Option<Storage>,
        hal: impl FnOnce(ReportSender) -> Hal + Send + 'static,
    ) -> std::io::Result<Self> {
        let (engine, inbox) = Self::assemble(site, boot);
        let shared = engine.shared.clone();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::Builder::new()
            .name("engine".into())
            .spawn(move || runtime.block_on(Worker::run(shared, storage, hal, inbox)))?;
        Ok(engine)
    }

    pub fn is_running(&self) -> bool {
        !self.requests.is_closed()
    }

    /// Changes with each turn of the loop: every second at least, unless the engine is stuck.
    pub fn turns(&self) -> usize {
        self.shared.turns.load(Ordering::Relaxed)
    }

    /// Asks boards how they are. It works on an idle engine too, by opening the buses itself.
    pub fn inspector(&self) -> &Inspector {
        &self.shared.inspector
    }

    pub fn now(&self) -> Now {
        self.shared.clocks.now()
    }

    /// Changes once [`Self::site`] has.
    pub fn site_edits(&self) -> watch::Receiver<()> {
        self.shared.site_edits.subscribe()
    }

    /// Changes when the wall clock has been stepped, or the trust in it has changed.
    pub fn clock_changes(&self) -> watch::Receiver<()> {
        self.shared.clock_changes.subscribe()
    }

    /// Changes when an output, a function, an alarm or the stop may look different.
    pub fn state_changes(&self) -> watch::Receiver<()> {
        self.shared.state_changes.subscribe()
    }

    /// Changes once a sensor has been read.
    pub fn samples(&self) -> watch::Receiver<()> {
        self.shared.samples.subscribe()
    }

    /// One for each of the input's measurements.
    pub fn readings<'a>(&self, site: &'a Site, input: &Input) -> Vec<Reading<'a>> {
        self.controller_for(input).readings(input.id, site.measurements(input), self.now().mono).collect()
    }

    /// Switches at once, then waits for the devices and the disk.
    pub async fn order(&self, order: Order) -> Result<Receipt, EngineError> {
        self.send(Event::Order(order)).await
    }

    /// Gives a coordinator a crop's targets in place of its own ranges. `None` takes them back.
    pub async fn hand_targets(
        &self,
        coordinator: headgate_site::FunctionId,
        targets: Option<headgate_control::ClimateTargets>,
    ) -> Result<Receipt, EngineError> {
        self.send(Event::Targets { coordinator, targets }).await
    }

    pub async fn vouch_for_clock(&self) -> Result<Receipt, EngineError> {
        self.send(Event::ClockVouched(Voucher::Person)).await
    }

    /// The same for an engine that is about to start, which then never doubts the clock.
    pub async fn vouch_before_start(store: &Store) -> Result<(), StoreError> {
        let boot = machine::boot_id();
        store.write(move |db| memory::save(db, &memory::load(db)?.vouched_for(boot))).await
    }

    /// Raises an alarm for a reservation of this output.
    pub async fn report_reservation(
        &self,
        output: OutputId,
        message: String,
    ) -> Result<Receipt, EngineError> {
        self.send(Event::ReservationFailed { output, message }).await
    }

    /// Closes these outputs in good order, and keeps them closed until the next [`Self::install`].
    pub async fn drain(&self, outputs: Vec<OutputId>) -> Result<Receipt, EngineError> {
        self.send(Event::Drain(outputs)).await
    }

    pub async fn install(&self, site: Arc<Site>) -> Result<Receipt, EngineError> {
        if self.is_running() {
            return self.send(Event::Install(site)).await;
        }
        *self.shared.controller.write() = Arc::new(Controller::new(site, Boot::default(), self.now()));
        Ok(Receipt { unconfirmed: Vec::new(), unsaved: None })
    }

    /// Closes everything in good order. The engine takes no order after this.
    pub async fn shut_down(&self) -> Result<Receipt, EngineError> {
        self.send(Event::Shutdown).await
    }

    async fn send(&self, event: Event) -> Result<Receipt, EngineError> {
        self.check_may_act()?;
        let (reply, answer) = oneshot::channel();
        self.requests.send(Request { event, reply }).map_err(|_| EngineError::NotRunning)?;
        let (unconfirmed, saved) = answer.await.map_err(|_| EngineError::NotRunning)??;
        let unsaved = match tokio::time::timeout(SAVE_WITHIN, saved).await {
            Ok(Ok(result)) => result.err(),
            Ok(Err(_)) | Err(_) => Some(StoreError::Stalled.to_string()),
        };
        Ok(Receipt { unconfirmed, unsaved })
    }
}

fn recall(store: &Store) -> Boot {
    let (memory, starts) = saver::recall(store);
    Boot {
        memory,
        starts,
        id: machine::boot_id(),
        uptime: machine::uptime(),
        voucher: machine::clock_voucher(),
    }
}
