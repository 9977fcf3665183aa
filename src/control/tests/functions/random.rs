//! Random functions and readings for the property tests. Some would not pass validation.

use fastrand::Rng;
use headgate_hal::Fault;
use headgate_site::{Board, Function, Input, InputId, RuleType, Site, file};

use super::Rig;
use crate::tests::sites::{name, sequence_id};
use crate::{Event, Sample};

fn function(rng: &mut Rng, site: &Site, number: usize) -> Function {
    let mut outputs: Vec<_> = site.outputs.iter().map(|output| output.name.as_str()).collect();
    rng.shuffle(&mut outputs);
    // Valves meet in the queue of their supply.
    if rng.u8(..3) == 0 {
        outputs.sort_by_key(|name| {
            site.outputs.iter().any(|own| own.name.as_str() == *name && own.supply.is_none())
        });
    }
    let (one, other) = (outputs[0], outputs[1]);
    let [run, after, age] =
        [["8s", "40s", "4m"], ["0s", "0s", "20s"], ["20s", "90s", "10m"]].map(|times| times[rng.usize(..3)]);
    let actions = match rng.u8(..5) {
        0 => format!("actions = {{ off = '{one}' }}"),
        _ => format!("actions = {{ output = '{one}', run = '{run}', after = '{after}' }}"),
    };
    let stale = format!(
        "max_age = '{age}'; cycle = '1m'; fallback = {{ output = '{one}', level = {} }}",
        [0, 0, 40][rng.usize(..3)]
    );
    let control =
        format!("sensor = 'Air.temperature'; setpoint = 20; raise = '{one}'; lower = '{other}'; {stale}");
    let warm = "when = { sensor = 'Air.temperature', above = 20 }";
    let (kind, keys) = match rng.u8(..10) {
        0 | 1 => (RuleType::Interval, format!("every = '{}m'; {actions}", rng.u8(1..6))),
        2 => {
            (RuleType::DailySpan, format!("start = '23:55'; end = '0{}:55'; outputs = '{one}'", rng.u8(..7)))
        }
        3 => {
            (RuleType::Edge, format!("sensor = 'Air.temperature'; threshold = 20; edge = 'both'; {actions}"))
        }
        4 => (RuleType::OutputChange, format!("output = '{other}'; {actions}")),
        5 => (RuleType::Conditional, format!("{warm}; hold = '{one}'; {stale}")),
        6 => (RuleType::Conditional, format!("{warm}; repeat = true; refractory = '3m'; {actions}")),
        7 => (RuleType::BangBang, control),
        8 => (RuleType::Pid, format!("{control}; p = 8; i = 2; min_on = '10s'; min_off = '10s'")),
        _ => (
            RuleType::Coordinator,
            format!("temperature = 'Air.temperature'; heaters = '{one}'; vents = '{other}'; {stale}"),
        ),
    };
    let text = format!("function{number}");
    file::function_from(
        site,
        (sequence_id(&text), name(&text), true),
        kind,
        &keys.replace("; ", "\n").parse().unwrap(),
    )
    .unwrap()
}

pub fn with_functions(rng: &mut Rng, mut site: Site) -> Site {
    site.boards.push(Board { name: name("air"), profile: "sim-air".into(), ..site.boards[0].clone() });
    site.inputs.push(Input {
        id: InputId(sequence_id("Air").0),
        name: name("Air"),
        place: None,
        board: name("air"),
        every: Input::DEFAULT_EVERY,
        max_age: None,
        hidden_from_ai: false,
    });
    site.functions = (0..4).map(|number| function(rng, &site, number)).collect();
    site
}

/// A reading, a failed one, none, or an edit.
pub fn disturb(rng: &mut Rng, rig: &mut Rig) {
    let (mut site, at) = (Site::clone(&rig.site), rng.usize(..4));
    let value = match rng.u8(..16) {
        0 => {
            site.functions[at].active ^= true;
            return rig.edit(site);
        }
        1 => {
            site.functions[at] = function(rng, &site, at);
            return rig.edit(site);
        }
        2..6 => return,
        6 | 7 => Err(Fault::OutOfRange(-127.0)),
        _ => Ok(f64::from(rng.u8(2..40))),
    };
    rig.tell(Event::Samples(vec![Sample { input: site.inputs[0].id, values: vec![value, Ok(60.0)] }]));
}
