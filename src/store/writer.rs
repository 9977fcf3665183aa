//! The one thread that writes: queued writes in their order, and between them a step of any chore
//! that is due. With nothing waiting it sleeps without a timer.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rusqlite::{Connection, Transaction, TransactionBehavior};
use tokio::sync::oneshot;

use super::health::Health;
use super::throttle::ThrottledLog;
use super::{Folder, Pending, StoreError, database};

pub const MOST_QUEUED: usize = 4096;
/// Writes that are waiting together share a commit, and so one sync of the disk.
const MOST_PER_COMMIT: usize = 64;
pub const LONGEST_BATCHED: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_secs(10);

/// Writing that nobody waits for. A step is one short transaction, since queued writes wait for it.
pub trait Chore: Send + Sync {
    fn due(&self) -> Option<Instant>;
    /// How many steps would bring to disk all that is now only in memory.
    fn unsaved_steps(&self) -> usize;
    fn step(&self, connection: &mut Connection) -> Result<(), StoreError>;
}

/// Runs `work` in a transaction of its own.
pub fn commit<T>(
    connection: &mut Connection,
    work: impl FnOnce(&Transaction) -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let value = work(&transaction)?;
    transaction.commit()?;
    Ok(value)
}

/// The writer's connection. If the disk took no writes at the start, each write tries to open it.
pub struct Link {
    folder: Folder,
    connection: Option<Connection>,
    health: Arc<Health>,
}

impl Link {
    /// Fails only if the database cannot be read as it is, either.
    pub fn open(folder: &Folder, health: Arc<Health>) -> Result<Self, StoreError> {
        let mut link = Self::unopened(folder, health);
        let is_readable = || database::is_current(&database::open_for_reading(&folder.database())?);
        match link.connection() {
            Err(error) if !(error.is_disk_fault() && is_readable()?) => Err(error),
            _ => Ok(link),
        }
    }

    pub fn unopened(folder: &Folder, health: Arc<Health>) -> Self {
        Self { folder: folder.clone(), connection: None, health }
    }

    fn connection(&mut self) -> Result<&mut Connection, StoreError> {
        if let Some(damage) = self.health.damage() {
            return Err(damage.clone());
        }
        let connection =
            self.connection.take().map_or_else(|| database::open_for_writing(&self.folder), Ok)?;
        self.health.note_connected();
        Ok(self.connection.insert(connection))
    }

    /// Moves the log into the database. On failure the log still has it all.
    fn checkpoint(&self, sql: &str) {
        self.connection.iter().for_each(|connection| drop(connection.execute_batch(sql)));
    }

    /// On a full disk, the next write can then reuse the room that the log already has.
    fn recover_from(&self, fault: Option<&StoreError>) {
        if fault.is_some_and(StoreError::is_disk_fault) {
            self.checkpoint("PRAGMA wal_checkpoint(PASSIVE)");
        }
    }
}

/// Does its work, if there is a transaction to do it in, and gives the way to answer its caller.
type Write = Box<dyn FnOnce(Result<&Transaction, StoreError>) -> Answer + Send>;
/// Takes the outcome of the commit, and gives the outcome of the write.
type Answer = Box<dyn FnOnce(Result<(), StoreError>) -> Result<(), StoreError>>;

enum Job {
    Write(Write),
    Flush(oneshot::Sender<Result<(), StoreError>>),
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    closing: bool,
}

#[derive(Default)]
struct Inbox {
    queue: Mutex<Queue>,
    changed: Condvar,
    log: ThrottledLog,
}

pub struct Writer {
    inbox: Arc<Inbox>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    pub fn start(link: Link, chores: Vec<Arc<dyn Chore>>) -> io::Result<Self> {
        let inbox = Arc::new(Inbox::default());
        let chores =
            chores.into_iter().map(|chore| Scheduled { chore, not_before: Instant::now() }).collect();
        let worker = Worker { link, inbox: inbox.clone(), chores };
        let thread = thread::Builder::new().name("store".into()).spawn(move || worker.run())?;
        Ok(Self { inbox, thread: Some(thread) })
    }

    pub fn write<T: 'static, U: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction) -> Result<T, StoreError> + Send + 'static,
        committed: impl FnOnce(T) -> U + Send + 'static,
    ) -> Pending<U> {
        self.queue(|reply| {
            Job::Write(Box::new(move |transaction| {
                let worked = transaction.and_then(|transaction| in_savepoint(transaction, work));
                Box::new(move |commit| {
                    let outcome = worked.and_then(|value| commit.map(|()| committed(value)));
                    let fault = outcome.as_ref().map(drop).map_err(Clone::clone);
                    reply.send(outcome).ok();
                    fault
                })
            }))
        })
    }

    pub fn flush(&self) -> Pending<()> {
        self.queue(Job::Flush)
    }

    /// Has the thread look again at when its chores are due.
    pub fn wake(&self) {
        let _queue = self.inbox.queue.lock();
        self.inbox.changed.notify_one();
    }

    fn queue<T>(&self, job: impl FnOnce(oneshot::Sender<Result<T, StoreError>>) -> Job) -> Pending<T> {
        let (reply, outcome) = oneshot::channel();
        let mut queue = self.inbox.queue.lock();
        if queue.jobs.len() < MOST_QUEUED {
            queue.jobs.push_back(job(reply));
            self.inbox.changed.notify_one();
        } else {
            drop(queue);
            self.inbox.log.error(StoreError::Backlog);
            reply.send(Err(StoreError::Backlog)).ok();
        }
        Pending(outcome)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.inbox.queue.lock().closing = true;
        self.inbox.changed.notify_one();
        // A queued write may have held the last handle, and a thread cannot wait for itself.
        if let Some(worker) = self.thread.take_if(|worker| worker.thread().id() != thread::current().id()) {
            worker.join().ok();
        }
    }
}

/// Undoes `work` if it fails, and leaves the writes that share its commit alone.
fn in_savepoint<T>(
    transaction: &Transaction,
    work: impl FnOnce(&Transaction) -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    let run = |sql| transaction.prepare_cached(sql)?.execute([]);
    run("SAVEPOINT write")?;
    let outcome = work(transaction).and_then(|value| Ok(run("RELEASE write").map(|_| value)?));
    if outcome.is_err() && run("ROLLBACK TO write").and_then(|_| run("RELEASE write")).is_err() {
        run("ROLLBACK").ok();
    }
    outcome
}

struct Scheduled {
    chore: Arc<dyn Chore>,
    not_before: Instant,
}

impl Scheduled {
    fn due(&self) -> Option<Instant> {
        self.chore.due().map(|due| due.max(self.not_before))
    }
}

struct Worker {
    link: Link,
    inbox: Arc<Inbox>,
    chores: Vec<Scheduled>,
}

impl Worker {
    fn run(mut self) {
        while self.wait_for_work() {
            self.link.health.note_busy(true);
            let job = self.inbox.queue.lock().jobs.pop_front();
            match job {
                Some(Job::Write(first)) => self.commit_writes(first),
                Some(Job::Flush(reply)) => drop(reply.send(self.flush())),
                None => {}
            }
            self.step_due_chore();
            self.link.health.note_busy(false);
        }
        self.flush().ok();
        // Leaves everything in the one file, for whoever copies it.
        self.link.checkpoint("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
    }

    /// False once the store is dropped and the queue is empty.
    fn wait_for_work(&self) -> bool {
        let mut queue = self.inbox.queue.lock();
        while queue.jobs.is_empty() {
            if queue.closing {
                return false;
            }
            match self.chores.iter().filter_map(Scheduled::due).min() {
                Some(due) if due <= Instant::now() => break,
                Some(due) => drop(self.inbox.changed.wait_until(&mut queue, due)),
                None => self.inbox.changed.wait(&mut queue),
            }
        }
        true
    }

    fn commit_writes(&mut self, first: Write) {
        let inbox = &self.inbox;
        let queued = || match inbox.queue.lock().jobs.pop_front_if(|job| matches!(job, Job::Write(_)))? {
            Job::Write(write) => Some(write),
            Job::Flush(_) => None,
        };
        let mut first = Some(first);
        let mut answers = Vec::new();
        let work = |transaction: &Transaction| {
            for write in first.take().into_iter().chain(std::iter::from_fn(queued)).take(MOST_PER_COMMIT) {
                answers.push(write(Ok(transaction)));
                // A disk fault can roll the whole transaction back. Later writes start a new one.
                if transaction.is_autocommit() {
                    return Err(StoreError::RolledBack);
                }
            }
            Ok(())
        };
        let outcome = self.link.connection().and_then(|connection| commit(connection, work));
        if let (Some(never_run), Err(error)) = (first, &outcome) {
            answers.push(never_run(Err(error.clone())));
        }
        let mut fault = None;
        for answer in answers {
            if let Err(error) = answer(outcome.clone()) {
                inbox.log.error(format_args!("a write was not saved: {error}"));
                if error.is_disk_fault() || matches!(error, StoreError::Damaged(_)) {
                    fault.get_or_insert(error);
                }
            }
        }
        self.link.recover_from(fault.as_ref());
        self.link.health.note_write(fault);
    }

    fn step_due_chore(&mut self) {
        let now = Instant::now();
        let due = |index: usize| Some((self.chores[index].due().filter(|due| *due <= now)?, index));
        if let Some((_, index)) = (0..self.chores.len()).filter_map(due).min() {
            self.step(index).ok();
        }
    }

    /// Tries every chore, even after one has failed.
    fn flush(&mut self) -> Result<(), StoreError> {
        let mut outcome = Ok(());
        for index in 0..self.chores.len() {
            let steps = self.chores[index].chore.unsaved_steps();
            outcome = outcome.and((0..steps).try_for_each(|_| self.step(index)));
        }
        outcome
    }

    fn step(&mut self, index: usize) -> Result<(), StoreError> {
        let scheduled = &mut self.chores[index];
        let outcome = self.link.connection().and_then(|connection| scheduled.chore.step(connection));
        self.link.recover_from(outcome.as_ref().err());
        self.link.health.note_chore(index, outcome.clone().err());
        // Also sends a busy chore to the back of the line.
        scheduled.not_before = Instant::now();
        if let Err(error) = &outcome {
            scheduled.not_before += RETRY_AFTER;
            self.inbox.log.error(format_args!("cannot save history or read audits: {error}"));
        }
        outcome
    }
}
