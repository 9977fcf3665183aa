//! For a page that keeps itself up to date.

use tokio::sync::watch;

use super::{Gate, Reply, check_offer};
use crate::arguments::Arguments;
use crate::{Caller, Class, Object, find};

impl Gate {
    /// Changes after every write, and when a request is made, decided or finished.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.0.finished.subscribe()
    }

    /// Like [`Self::call`], but a person's read leaves no audit row: a screen that stays open would
    /// otherwise fill the audit, and wear the disk, with the reads that were recorded when it was opened.
    pub async fn call_again(&self, mut caller: Caller, name: &str, given: Object) -> Reply {
        let Some(tool) = find(name).filter(|tool| tool.spec.class == Class::Read && caller.is_person())
        else {
            return self.call(caller, name, given).await;
        };
        let outcome = async {
            self.admit(&mut caller)?;
            check_offer(&caller.identity, &tool.spec)?;
            self.dispatch(&caller, tool, &mut Arguments::sort_out(tool, given)?).await
        }
        .await;
        self.reply_to(&caller, Class::Read, outcome, &[])
    }
}
