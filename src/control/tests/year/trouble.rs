//! What goes wrong, and what people do. Each trouble is mended after a while, and they may overlap.

use std::collections::BTreeMap;

use headgate_site::OutputId;
use jiff::SignedDuration;

use super::estate::{Estate, Upsets};
use super::{HOUR, MINUTE};
use crate::tests::sites::person;
use crate::tests::world::Health;
use crate::tests::{Ms, SECOND, from_ms};
use crate::{Event, Mode, Order, PassAction, StopScope, Voucher};

macro_rules! troubles {
    ($($name:ident,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Trouble { $($name),+ }

        impl Trouble {
            pub const ALL: &[Self] = &[$($name),+];
        }
    };
}

troubles! {
    Crash,
    PowerCut,
    Restart,
    ClockStep,
    DeadSensor,
    FailingSensor,
    StuckOpen,
    StuckShut,
    LostCommands,
    LostAnswers,
    DeadBus,
    LowWell,
    Burst,
    Leak,
    Storm,
    RunByHand,
    Pause,
    Stop,
    RainDelay,
}

use Trouble::*;

impl Trouble {
    fn needs_running_water(self) -> bool {
        matches!(self, Crash | StuckOpen | StuckShut | LostCommands | LostAnswers | DeadBus | Burst | Pause)
    }
}

type Mend = Box<dyn FnOnce(&mut Estate)>;

pub struct Troubles {
    pub made: BTreeMap<Trouble, usize>,
    gap: Ms,
    next_at: Ms,
    /// Dealt to the last before any comes again.
    deck: Vec<Trouble>,
    mends: Vec<(Ms, Mend)>,
}

impl Troubles {
    pub fn apart_by(gap: Ms) -> Self {
        Self { made: BTreeMap::new(), gap, next_at: 0, deck: Vec::new(), mends: Vec::new() }
    }

    pub fn come_and_go(&mut self, estate: &mut Estate) {
        let now = estate.rig.now;
        for (_, mend) in self.mends.extract_if(.., |(at, _)| *at <= now) {
            mend(estate);
            do_the_rounds(estate);
        }
        if self.deck.is_empty() {
            self.deck = Trouble::ALL.to_vec();
            estate.rng.shuffle(&mut self.deck);
        }
        if now < self.next_at {
            return;
        }
        let open = estate.open_valves();
        let valve = estate.rng.choice(open);
        // Most harm is done while water runs, so the others mostly wait for that too.
        let may_be_dry = estate.rng.u32(..30) == 0;
        let fits = |trouble: &Trouble| valve.is_some() || (may_be_dry && !trouble.needs_running_water());
        let Some(trouble) = self.deck.iter().position(fits).map(|at| self.deck.remove(at)) else { return };
        *self.made.entry(trouble).or_default() += 1;
        let mend = make(trouble, estate, valve);
        self.mends.push((estate.rig.now + estate.rng.i64(3..30) * MINUTE, mend));
        self.next_at = estate.rig.now + estate.rng.i64(0..self.gap);
    }
}

/// The caretaker releases what the flow watch has locked, and acknowledges the alarms.
fn do_the_rounds(Estate { rig, .. }: &mut Estate) {
    for output in rig.controller().memory().modes.into_keys() {
        rig.order(Order::Mode { output, mode: Mode::Auto, by: person() }).unwrap();
    }
    rig.acknowledge();
}

fn make(trouble: Trouble, estate: &mut Estate, open: Option<OutputId>) -> Mend {
    let Estate { rig, rng, upsets, .. } = estate;
    let site = rig.site.clone();
    rig.pass(rng.i64(0..20 * SECOND));
    let pump = open.and_then(|valve| site.output(valve)?.supply);
    let valve_or_pump = if rng.bool() { open } else { pump };
    let mut ail = |relay: Option<OutputId>, health| -> Mend {
        let relay = relay.unwrap();
        rig.set_health(relay, health);
        Box::new(move |estate| estate.rig.set_health(relay, Health::Good))
    };
    match trouble {
        StuckOpen => ail(open, Health::Stuck),
        StuckShut => {
            let others: Vec<_> = site.valves_of(pump.unwrap()).map(|valve| valve.id).collect();
            let mut next = others.into_iter().cycle().skip_while(|valve| Some(*valve) != open).skip(1);
            ail(next.next(), Health::Stuck)
        }
        LostCommands => ail(valve_or_pump, Health::Deaf),
        LostAnswers => ail(valve_or_pump, if rng.bool() { Health::Mute } else { Health::TimesOut }),
        DeadBus => ail(valve_or_pump, Health::Dead),
        LowWell => upset(upsets, |upsets| &mut upsets.low_well, true),
        Burst => upset(upsets, |upsets| &mut upsets.burst, true),
        Leak => upset(upsets, |upsets| &mut upsets.leak, true),
        Storm => upset(upsets, |upsets| &mut upsets.storm, true),
        DeadSensor => upset(upsets, |upsets| &mut upsets.silent, Some(rng.usize(..site.inputs.len()))),
        FailingSensor => upset(upsets, |upsets| &mut upsets.failing, Some(rng.usize(..site.inputs.len()))),
        Crash | PowerCut | Restart => {
            if trouble == Restart {
                rig.shut_down()
            } else {
                rig.crash()
            }
            rig.pass([5 * SECOND, MINUTE, 20 * MINUTE][rng.usize(..3)]);
            if trouble == PowerCut {
                rig.reboot();
            }
            rig.start((trouble != PowerCut).then_some(Voucher::Ntp));
            Box::new(|estate| estate.rig.tell(Event::ClockVouched(Voucher::Ntp)))
        }
        ClockStep => {
            let size = [45 * SECOND, 10 * MINUTE, 7 * HOUR][rng.usize(..3)];
            let step = SignedDuration::from_millis(if rng.bool() { size } else { -size });
            rig.step_clock(step);
            Box::new(move |estate| estate.rig.step_clock(-step))
        }
        RunByHand => {
            let output = site.outputs[rng.usize(..site.outputs.len())].id;
            rig.order(Order::Run { output, duration: from_ms(15 * MINUTE), by: person() }).ok();
            Box::new(move |estate| estate.rig.order(Order::Off { output, by: person() }).unwrap())
        }
        Pause => {
            steer_all(estate, PassAction::Pause);
            Box::new(|estate| steer_all(estate, PassAction::Resume))
        }
        Stop => {
            rig.stop(if rng.bool() { StopScope::Water } else { StopScope::All });
            Box::new(|estate| estate.rig.resume())
        }
        RainDelay => {
            rig.order(Order::RainDelay { until: Some(rig.wall() + from_ms(HOUR)), by: person() }).unwrap();
            Box::new(|_| ())
        }
    }
}

fn upset<T: Default + 'static>(upsets: &mut Upsets, field: fn(&mut Upsets) -> &mut T, value: T) -> Mend {
    *field(upsets) = value;
    Box::new(move |estate| *field(&mut estate.upsets) = T::default())
}

fn steer_all(Estate { rig, .. }: &mut Estate, action: PassAction) {
    for sequence in &rig.site.clone().sequences {
        rig.order(Order::Pass { sequence: sequence.id, action, by: person() }).ok();
    }
}
