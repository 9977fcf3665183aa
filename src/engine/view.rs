//! What one handle on the engine shows. A handle that shows anything but the whole truth moves nothing.

use std::sync::Arc;

use headgate_control::Controller;
use headgate_site::{Input, Site};
use parking_lot::Mutex;

use super::{Engine, EngineError};

#[derive(Clone, Default)]
pub(super) struct View {
    is_assistants: bool,
    /// Shown in place of the live controller.
    imagined: Option<Arc<Controller>>,
}

#[derive(Default)]
pub(super) struct ViewCache {
    site: Latest<Site>,
    controller: Latest<Controller>,
}

/// The last whole that was seen, and the part that was made of it.
struct Latest<T>(Mutex<Option<(Arc<T>, Arc<T>)>>);

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Latest<T> {
    fn part_of(&self, whole: &Arc<T>, cut: impl FnOnce(&T) -> T) -> Arc<T> {
        let mut latest = self.0.lock();
        latest.take_if(|(seen, _)| !Arc::ptr_eq(seen, whole));
        latest.get_or_insert_with(|| (whole.clone(), Arc::new(cut(whole)))).1.clone()
    }
}

impl Engine {
    /// Shows no device that is hidden from assistants.
    pub fn for_assistants(&self) -> Self {
        Self { view: View { is_assistants: true, ..self.view.clone() }, ..self.clone() }
    }

    /// Shows hidden devices too.
    pub fn whole(&self) -> Self {
        Self { view: View { is_assistants: false, ..self.view.clone() }, ..self.clone() }
    }

    /// Shows `controller`, which knows the whole site, in place of the live one.
    pub fn imagining(&self, controller: Controller) -> Self {
        Self { view: View { imagined: Some(Arc::new(controller)), ..self.view.clone() }, ..self.clone() }
    }

    pub fn check_may_act(&self) -> Result<(), EngineError> {
        if self.view.is_assistants || self.view.imagined.is_some() {
            Err(EngineError::OnlyLooking)
        } else {
            Ok(())
        }
    }

    /// The controller as it was after the latest event.
    pub fn controller(&self) -> Arc<Controller> {
        let whole = self.whole_controller();
        match self.shown_part(whole.site()) {
            Some(part) => {
                self.shared.for_assistants.controller.part_of(&whole, |whole| whole.narrowed_to(part))
            }
            None => whole,
        }
    }

    pub fn site(&self) -> Arc<Site> {
        let whole = self.whole_controller().site().clone();
        self.shown_part(&whole).unwrap_or(whole)
    }

    /// A sensor that is shown reads the same in the whole, which need not be narrowed after each event.
    pub(super) fn controller_for(&self, input: &Input) -> Arc<Controller> {
        if input.hidden_from_ai { self.controller() } else { self.whole_controller() }
    }

    fn whole_controller(&self) -> Arc<Controller> {
        self.view.imagined.clone().unwrap_or_else(|| self.shared.controller())
    }

    /// `None` if all of it is shown.
    fn shown_part(&self, site: &Arc<Site>) -> Option<Arc<Site>> {
        (self.view.is_assistants && site.hides_anything())
            .then(|| self.shared.for_assistants.site.part_of(site, Site::for_assistants))
    }
}
