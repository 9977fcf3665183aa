//! The wired stop button. A press is "stop all"; letting go resumes nothing.

use std::time::Duration;

use headgate_hal::Fault;
use headgate_site::{Name, Site, StopButton};

use super::{AlarmKind, Controller, Mono, Refusal, StopScope};

/// Nothing is switched on until the button has been read, unless that takes longer than this.
const FIRST_READING_WITHIN: Duration = Duration::from_secs(2);
const LONGEST_SILENCE: Duration = StopButton::EVERY.saturating_mul(3);

#[derive(Clone, Debug, Default)]
pub(super) struct Button {
    /// As last read: a fault does not release it.
    is_pressed: bool,
    is_awaited: bool,
    /// When it counts as unreadable if nothing is heard.
    silent_at: Option<Mono>,
}

impl Button {
    pub fn new(site: &Site, now: Mono) -> Self {
        let silent_at = site.stop_button.as_ref().map(|_| now + FIRST_READING_WITHIN);
        Self { is_pressed: false, is_awaited: silent_at.is_some(), silent_at }
    }

    pub fn is_awaited(&self) -> bool {
        self.is_awaited
    }

    /// A forecast gets no readings, and takes the button to stay as it is.
    pub fn expect_nothing(&mut self) {
        (self.is_awaited, self.silent_at) = (false, None);
    }

    pub fn permit_resume(&self) -> Result<(), Refusal> {
        match self {
            Self { is_pressed: true, .. } => Err(Refusal::ButtonPressed),
            Self { is_awaited: true, .. } => Err(Refusal::ButtonUnread),
            _ => Ok(()),
        }
    }
}

impl Controller {
    pub(super) fn take_button(&mut self, pressed: Result<bool, Fault>) {
        if self.site.stop_button.is_none() {
            return;
        }
        let is_pressed = match pressed {
            Ok(is_pressed) => is_pressed,
            Err(fault) => return self.lose_button(&fault),
        };
        self.button =
            Button { is_pressed, is_awaited: false, silent_at: Some(self.now.mono + LONGEST_SILENCE) };
        self.set_condition(AlarmKind::StopButton, None);
        if is_pressed && self.stop.as_ref().is_none_or(|stop| stop.scope != StopScope::All) {
            self.stop_now(StopScope::All, Name::literal("the stop button"));
        }
    }

    pub(super) fn watch_button(&mut self) {
        if self.button.silent_at.is_some_and(|at| self.timer.reached(at)) {
            self.lose_button(&Fault::Timeout);
        }
    }

    /// `self.site` is the new site already.
    pub(super) fn follow_button_edit(&mut self, old: &Site) {
        if old.stop_button != self.site.stop_button {
            self.button = Button::new(&self.site, self.now.mono);
            self.set_condition(AlarmKind::StopButton, None);
        }
    }

    fn lose_button(&mut self, fault: &Fault) {
        self.button.expect_nothing();
        self.raise(
            AlarmKind::StopButton,
            format!("The stop button will stop nothing, because its line {fault}."),
        );
    }
}
