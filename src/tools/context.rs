//! What a tool has to work with.

use std::sync::Arc;
use std::time::Duration;

use headgate_access::{Access, BuiltIn, Identity, Switch};
use headgate_engine::{Engine, StartError, Storage};
use headgate_hal::{Hal, ReportSender};
use headgate_outbound::forecast::Forecaster;
use headgate_records::knowledge::Manual;
use headgate_relay::site::RelayUrl;
use headgate_site::Site;
use headgate_store::audit::Door;
use headgate_store::history::History;
use headgate_store::outbox::Outbox;
use headgate_store::{self as store, Folder, Store, StoreError};
use jiff::civil::Date;

use super::Failure;

/// The gate makes one for each call. For an assistant, `engine` shows no hidden device and moves
/// nothing, except while a change is applied that may need approval.
#[derive(Clone)]
pub struct Context {
    /// While a request is applied, the assistant that asked. Outside any call, `admin`.
    pub caller: Caller,
    pub folder: Folder,
    pub store: Store,
    pub history: History,
    pub outbox: Outbox,
    pub access: Access,
    pub engine: Engine,
    pub settings: Settings,
    pub forecaster: Forecaster,
    pub askers: super::assistant::Askers,
    pub shrink_picture: headgate_records::picture::Shrink,
    /// Wakes the task that fires reservations.
    pub schedule_edits: Arc<tokio::sync::Notify>,
    /// Changes once a plot, a program or a journal has.
    pub crop_edits: tokio::sync::watch::Sender<()>,
    pub relay_url: RelayUrl,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// The start of links when the site has neither a `public_url` nor a relay.
    pub listening_url: String,
    /// How long a person has to decide.
    pub time_to_decide: Duration,
    pub protocol: Protocol,
    /// Only the binary embeds it, so that an edit to the docs rebuilds nothing else.
    pub manual: &'static Manual,
}

/// How assistants are served.
#[derive(Clone, Debug)]
pub struct Protocol {
    /// How long an approved request may wait for its turn.
    pub time_to_run: Duration,
    /// In estimated tokens.
    pub largest_reply: Option<usize>,
    /// On, whatever is stored.
    pub forced_on: Vec<Switch>,
}

impl Default for Protocol {
    fn default() -> Self {
        Self { time_to_run: Duration::from_mins(5), largest_reply: Some(15_000), forced_on: Vec::new() }
    }
}

impl Settings {
    pub const DEFAULT_TIME_TO_DECIDE: Duration = Duration::from_mins(15);
}

/// Whoever calls with a key is an assistant. Only a door that knows a person to be there passes an identity without one.
#[derive(Clone, Debug)]
pub struct Caller {
    pub identity: Identity,
    pub door: Door,
}

impl Caller {
    pub fn is_person(&self) -> bool {
        self.identity.key.is_none()
    }

    pub fn is_built_in(&self) -> bool {
        self.identity.built_in.is_some()
    }

    /// The built-in assistant, with this person's rights and an assistant's limits.
    pub fn built_in(&self) -> Self {
        Self { identity: self.identity.as_built_in(BuiltIn::Acting), door: self.door }
    }
}

impl Context {
    /// Starts the engine, from the last good wiring if the database is damaged. The caller holds the
    /// folder's lock.
    pub fn running(
        folder: Folder,
        settings: Settings,
        hal: impl FnOnce(ReportSender) -> Hal + Send + 'static,
    ) -> Result<Self, StartError> {
        let (store, access, site) = match load(&folder) {
            Err(damage @ StoreError::Damaged(_)) => load_last_good(&folder, damage),
            loaded => loaded,
        }?;
        let storage = Storage::of(store);
        let engine = Engine::start(site, storage.clone(), hal)?;
        Ok(Self::of(folder, settings, storage, access, engine))
    }

    /// For the tools that work with no daemon. The caller holds the folder's lock.
    pub fn offline(folder: Folder, settings: Settings) -> Result<Self, StartError> {
        let (store, access, site) = load(&folder)?;
        Ok(Self::of(folder, settings, Storage::of(store), access, Engine::idle(site)))
    }

    fn of(folder: Folder, settings: Settings, storage: Storage, access: Access, engine: Engine) -> Self {
        let Storage { store, history, outbox } = storage;
        let caller = Caller { identity: Identity::admin(), door: Door::Cli };
        let relay_url = RelayUrl::load(&folder);
        Self {
            caller,
            folder,
            crop_edits: Default::default(),
            relay_url,
            history,
            outbox,
            store,
            access,
            engine,
            settings,
            forecaster: Forecaster::default(),
            askers: Default::default(),
            shrink_picture: headgate_records::picture::shrink_in_child,
            schedule_edits: Arc::default(),
        }
    }

    /// The site as this caller may know it.
    pub fn seen_by(&self, caller: Caller) -> Self {
        let engine = if caller.is_person() { self.engine.whole() } else { self.engine.for_assistants() };
        Self { caller, engine, ..self.clone() }
    }

    /// For `propose` and `preview`. It blocks; async code uses [`Store::read`].
    pub fn read<T>(
        &self,
        query: impl FnOnce(&rusqlite::Connection) -> Result<T, StoreError>,
    ) -> Result<T, Failure> {
        Ok(self.store.read_blocking(query)?)
    }

    /// Runs work that may read the disk or forecast a week, where it holds up no other call.
    pub async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let context = self.clone();
        tokio::task::spawn_blocking(move || work(&context)).await.map_err(Failure::failed)?
    }

    pub fn is_on(&self, switch: Switch) -> bool {
        self.settings.protocol.forced_on.contains(&switch) || self.access.is_on(switch)
    }

    /// `path` begins with a slash.
    pub fn link(&self, path: &str) -> String {
        format!("{}{path}", self.public_url().as_ref().unwrap_or(&self.settings.listening_url))
    }

    /// The site's own setting, or else its address on its relay.
    pub fn public_url(&self) -> Option<String> {
        self.engine.site().public_url.clone().or_else(|| self.relay_url.get())
    }

    /// Closes what the change disturbs, saves the site and puts it to work. Returns warnings.
    /// Only [`super::Change::apply`] calls this, for which the gate shuts out other changes.
    pub(super) async fn replace_site(&self, site: Site) -> Result<Vec<String>, Failure> {
        // A view lacks the hidden devices, so saving what was made of one would delete them.
        self.engine.check_may_act()?;
        let (old, new) = (self.engine.site(), Arc::new(site));
        if !self.caller.is_person() {
            super::hidden::check_kept(&old, &new)?;
        }
        let mut warnings = self.close_disturbed(&old, &new).await?;
        let saving = new.clone();
        let saved = self.store.write(move |db| store::site::save(db, &saving)).await;
        if saved.is_ok() {
            let (folder, site) = (self.folder.clone(), new.clone());
            if let Ok(Err(error)) = tokio::task::spawn_blocking(move || folder.save_last_good(&site)).await {
                warnings.push(format!("`safe-off` does not know this wiring yet: {error}"));
            }
        }
        // Installing the old site again releases the drained outputs.
        self.engine.install(if saved.is_ok() { new } else { old }).await?;
        Ok(saved.map(|()| warnings)?)
    }

    async fn close_disturbed(&self, old: &Site, new: &Site) -> Result<Vec<String>, Failure> {
        let disturbed = old.disturbed_by(new);
        if disturbed.is_empty() {
            return Ok(Vec::new());
        }
        if self.engine.is_running() {
            let receipt = self.engine.drain(disturbed).await?;
            return Ok(receipt.unconfirmed.iter().map(|output| format!("{output}.")).collect());
        }
        let memory = self.store.read(store::memory::load).await?;
        match memory.running().find(|output| disturbed.contains(output)) {
            Some(output) => Err(Failure::failed(format!(
                "{} was on when Headgate last ran. Start Headgate, so that it is closed on its old wiring first.",
                old.output_name(output)
            ))),
            None => Ok(Vec::new()),
        }
    }
}

fn load(folder: &Folder) -> Result<(Store, Access, Site), StoreError> {
    let store = Store::open(folder)?;
    let (access, site) = (Access::load(&store)?, store.read_blocking(store::site::load)?);
    Ok((store, access, site))
}

fn load_last_good(folder: &Folder, damage: StoreError) -> Result<(Store, Access, Site), StoreError> {
    let Ok(site) = folder.load_last_good() else { return Err(damage) };
    let store = Store::sealed(folder, damage)?;
    let access = Access::load(&store).unwrap_or_else(|_| Access::nobody(&store));
    Ok((store, access, site))
}

/// In the site's time zone.
pub(crate) fn today(context: &Context) -> Date {
    context.engine.site().timezone.to_datetime(context.engine.now().wall).date()
}
