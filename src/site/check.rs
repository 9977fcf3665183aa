//! What is wrong with a sequence, or worth knowing about it. The file and the editing tools share this.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::duration::format;
use super::{DAY, Layout, Output, OutputId, OutputKind, Sequence, Site, Weekday, Window};

const WEEK: Duration = Duration::from_secs(7 * DAY.as_secs());

/// Shown as its sentence and then its advice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub code: FindingCode,
    /// The enabled days on which it holds.
    pub days: Vec<Weekday>,
    pub output: Option<OutputId>,
    /// With no full stop.
    pub sentence: String,
    pub advice: String,
    /// Whether the sequence may not be active like this.
    pub blocks: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingCode {
    /// No step runs on any enabled day.
    Empty,
    /// A pass is longer than its window.
    WindowCutoff,
    /// A pass is longer than the time between starts.
    PeriodRestart,
    /// An output, or the pump that follows it, would stay on for longer than it may.
    MaxOn,
    /// A valve's step is no longer than its pump's lead plus lag.
    StepTooShort,
    /// A pump that follows its valves is also a step.
    PumpFollowsValves,
    /// A pass by itself exceeds a supply's limit, or has outputs on together that exclude each other.
    Overload,
    /// An irrigation option lacks what it needs.
    WateringOption,
    RepeatsPerDay,
    /// An enabled day has nothing to run, though another has.
    IdleDay,
    /// One day's last pass ends after the next day's first begins.
    DaysOverlap,
    /// A pump that no valve names as its supply runs among valves.
    StandAlonePump,
}

impl FindingCode {
    fn blocks(self) -> bool {
        !matches!(self, Self::RepeatsPerDay | Self::IdleDay | Self::DaysOverlap | Self::StandAlonePump)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.sentence, self.advice)
    }
}

impl Site {
    /// Blocking findings come first. Whether the sequence is active makes no difference.
    pub fn check_sequence(&self, sequence: &Sequence) -> Vec<Finding> {
        let mut check = Check {
            sequence,
            outputs: self.outputs.iter().map(|output| (output.id, output)).collect(),
            followed: self.outputs.iter().filter_map(|output| output.supply).collect(),
            findings: Vec::new(),
            index: HashMap::new(),
            stretches: BTreeMap::new(),
        };
        check.week();
        let mut findings = check.findings;
        findings.extend(self.check_watering(sequence));
        findings.sort_by_key(|finding| finding.code);
        let enabled = sequence.enabled_days().count();
        for finding in findings.iter_mut().filter(|finding| finding.days.len() < enabled) {
            let days: Vec<_> = finding.days.iter().map(|day| day.name()).collect();
            finding.sentence += &format!(" ({})", days.join(", "));
        }
        findings
    }
}

/// A time for which an output is on.
#[derive(Clone, Copy)]
struct Stretch {
    from: Duration,
    until: Duration,
    /// Which weekdays' passes it is made of.
    days: [bool; 7],
}

struct Check<'a> {
    sequence: &'a Sequence,
    outputs: HashMap<OutputId, &'a Output>,
    /// The pumps that follow valves.
    followed: HashSet<OutputId>,
    findings: Vec<Finding>,
    /// Each finding's place, by its sentence.
    index: HashMap<String, usize>,
    /// Counted from the start of Monday. A following pump has its valves' stretches.
    stretches: BTreeMap<OutputId, Vec<Stretch>>,
}

impl Check<'_> {
    fn week(&mut self) {
        let name = &self.sequence.name;
        let layouts: Vec<_> =
            self.sequence.enabled_days().map(|day| (day, self.sequence.layout(day))).collect();
        if layouts.iter().all(|(_, layout)| layout.slots.is_empty() && layout.too_short.is_empty()) {
            let (lack, advice) = match layouts[..] {
                [] => ("has no day to run on", "Enable at least one day."),
                _ => (
                    "has no step that runs",
                    "Enable a step with a time above zero. A whole-pass step alone needs the window to have an end.",
                ),
            };
            let days: Vec<_> = self.sequence.enabled_days().collect();
            return self.add(FindingCode::Empty, &days, None, format!("\"{name}\" {lack}"), advice);
        }
        for (day, layout) in &layouts {
            self.steps(*day, layout);
            if let Some(last_start) = self.schedule(*day, layout) {
                self.lay_out(*day, layout, last_start);
                self.next_day(*day, last_start + layout.length, &layouts);
            }
        }
        for (output, stretches) in std::mem::take(&mut self.stretches) {
            self.on_time(output, stretches);
        }
    }

    /// If the day's passes fit, how long after the first the last one starts.
    fn schedule(&mut self, day: Weekday, layout: &Layout) -> Option<Duration> {
        let (name, window) = (&self.sequence.name, self.sequence.day(day).window);
        let mut add = |code, sentence, advice| self.add(code, &[day], None, sentence, advice);
        if layout.slots.is_empty() {
            add(
                FindingCode::IdleDay,
                format!("\"{name}\" has nothing to run"),
                "Give that day a step, or disable it.",
            );
            return None;
        }
        let takes = format!("A pass of \"{name}\" takes {}", format(layout.length));
        let passes = window.passes(layout.length);
        if passes == 0 {
            let sentence = format!("{takes}, longer than its window of {}", format(window.length()));
            add(FindingCode::WindowCutoff, sentence, "Widen the window, or shorten the steps.");
        }
        let every = window.every.unwrap_or(layout.length);
        if layout.length > every {
            let sentence = format!("{takes}, but the next starts after {}", format(every));
            add(FindingCode::PeriodRestart, sentence, "Repeat it less often, or shorten the steps.");
            return None;
        }
        if passes > 1 {
            let sentence = format!("\"{name}\" runs {passes} times a day, every {}", format(every));
            add(FindingCode::RepeatsPerDay, sentence, "For one pass a day, take away the repeat.");
        }
        Some(every.max(Window::SHORTEST_EVERY) * passes.checked_sub(1)?)
    }

    fn steps(&mut self, day: Weekday, layout: &Layout) {
        let name = &self.sequence.name;
        let members: Vec<_> = layout
            .members()
            .filter_map(|(slot, member)| Some((slot, *self.outputs.get(&member.output)?)))
            .collect();
        let has_valves = members.iter().any(|(_, output)| output.kind == OutputKind::Valve);
        for (slot, output) in members {
            let (own, open) = (&output.name, slot.until - slot.from);
            let margins = output.supply.map(|pump| self.margins(pump));
            let (code, sentence, advice) = if self.followed.contains(&output.id) {
                let sentence = format!("\"{own}\" follows its valves by itself, yet is a step of \"{name}\"");
                (FindingCode::PumpFollowsValves, sentence, "Remove or disable that step.".to_owned())
            } else if output.kind == OutputKind::Pump && has_valves {
                let sentence = format!("\"{name}\" runs \"{own}\" whether or not a valve has opened");
                let advice =
                    format!("If it feeds these valves, give them supply = \"{own}\" and remove its step.");
                (FindingCode::StandAlonePump, sentence, advice)
            } else if let Some(margins) = margins.filter(|margins| open <= *margins) {
                let sentence =
                    format!("\"{name}\" opens \"{own}\" for {}, too short for its pump to run", format(open));
                let advice =
                    format!("Make the step longer than the pump's lead plus lag, {}.", format(margins));
                (FindingCode::StepTooShort, sentence, advice)
            } else {
                continue;
            };
            self.add(code, &[day], Some(output.id), sentence, &advice);
        }
    }

    fn lay_out(&mut self, day: Weekday, layout: &Layout, last_start: Duration) {
        let days = Weekday::ALL.map(|other| other == day);
        let mut in_pass: HashMap<OutputId, Vec<Stretch>> = HashMap::new();
        for (slot, member) in layout.members() {
            let pump = self.outputs.get(&member.output).and_then(|output| output.supply);
            for output in pump.into_iter().chain([member.output]) {
                in_pass.entry(output).or_default().push(Stretch { from: slot.from, until: slot.until, days });
            }
        }
        let window = self.sequence.day(day).window;
        let opens = DAY * day.index() as u32 + window.start.since_midnight();
        let every = window.every.unwrap_or_default();
        for (output, stretches) in in_pass {
            let week = self.stretches.entry(output).or_default();
            for stretch in merged(stretches) {
                if stretch.until - stretch.from == every {
                    week.push(Stretch { until: stretch.until + last_start, ..stretch }.later(opens));
                } else {
                    // The passes in between join their neighbours just as the first two do.
                    let starts = [Duration::ZERO, every.min(last_start), last_start];
                    week.extend(starts.map(|start| stretch.later(opens + start)));
                }
            }
        }
    }

    /// `busy` runs from the day's first start to the end of its last pass.
    fn next_day(&mut self, day: Weekday, busy: Duration, layouts: &[(Weekday, Layout)]) {
        let next = Weekday::ALL[(day.index() + 1) % 7];
        let opens = |day| self.sequence.day(day).window.start.since_midnight();
        let next_runs = layouts.iter().any(|(other, layout)| *other == next && !layout.slots.is_empty());
        if next_runs && opens(day) + busy > DAY + opens(next) {
            let sentence =
                format!("\"{}\" is still running when the next day's window opens", self.sequence.name);
            self.add(
                FindingCode::DaysOverlap,
                &[day],
                None,
                sentence,
                "End it earlier, or start the next day later.",
            );
        }
    }

    fn on_time(&mut self, id: OutputId, week: Vec<Stretch>) {
        let Some(output) = self.outputs.get(&id) else { return };
        let Some(limit) = output.max_on.limit() else { return };
        let margins = if self.followed.contains(&id) { self.margins(id) } else { Duration::ZERO };
        // Two weeks, so that Sunday meets Monday.
        let mut too_long = merged(week.iter().flat_map(|stretch| [*stretch, stretch.later(WEEK)]).collect());
        too_long.retain(|stretch| stretch.until - stretch.from > limit + margins);
        let Some(longest) = too_long.iter().map(|stretch| stretch.until - stretch.from).max() else { return };

        let days: Vec<_> = Weekday::ALL
            .into_iter()
            .filter(|day| too_long.iter().any(|stretch| stretch.days[day.index()]))
            .collect();
        let time = if longest >= WEEK { "ever".to_owned() } else { format(longest - margins) };
        let sentence = format!(
            "\"{}\" keeps \"{}\" on for {time} without a break, and its max_on is {}",
            self.sequence.name,
            output.name,
            format(limit)
        );
        self.add(
            FindingCode::MaxOn,
            &days,
            Some(id),
            sentence,
            "Shorten the steps, leave a pause, or raise max_on.",
        );
    }

    /// A pump's lead plus lag.
    fn margins(&self, pump: OutputId) -> Duration {
        self.outputs.get(&pump).and_then(|pump| pump.pump).map_or(Duration::ZERO, |pump| pump.lead + pump.lag)
    }

    /// What holds on several days is said once.
    fn add(
        &mut self,
        code: FindingCode,
        days: &[Weekday],
        output: Option<OutputId>,
        sentence: String,
        advice: &str,
    ) {
        let index = *self.index.entry(sentence).or_insert_with_key(|sentence| {
            let (sentence, advice) = (sentence.clone(), advice.to_owned());
            self.findings.push(Finding {
                code,
                days: Vec::new(),
                output,
                sentence,
                advice,
                blocks: code.blocks(),
            });
            self.findings.len() - 1
        });
        self.findings[index].days.extend(days);
        self.findings[index].days.dedup();
    }
}

impl Stretch {
    fn later(self, by: Duration) -> Self {
        Self { from: self.from + by, until: self.until + by, ..self }
    }
}

/// Stretches that touch become one.
fn merged(mut stretches: Vec<Stretch>) -> Vec<Stretch> {
    stretches.sort_by_key(|stretch| stretch.from);
    stretches.dedup_by(|next, last| {
        let touches = next.from <= last.until;
        if touches {
            last.until = last.until.max(next.until);
            last.days = std::array::from_fn(|day| last.days[day] || next.days[day]);
        }
        touches
    });
    stretches
}

#[cfg(test)]
mod tests {
    use super::FindingCode::*;
    use super::*;
    use crate::testing::{load, with_sequence};

    /// Valves A and B may be on for 2 h, their pump for 3 h with 2 s of lead and of lag, the light for 24 h.
    fn findings(schedule: &str, steps: &[(&str, &str)]) -> Vec<Finding> {
        let steps = steps.iter().map(|(output, run)| format!("{{ outputs = {output:?}, run = {run:?} }},"));
        let site = load(
            &with_sequence(&format!("steps = [{}]\n{schedule}", steps.collect::<String>())),
            &Site::default(),
        );
        site.check_sequence(&site.sequences[0])
    }

    fn codes(schedule: &str, steps: &[(&str, &str)]) -> Vec<FindingCode> {
        findings(schedule, steps).iter().map(|finding| finding.code).collect()
    }

    #[test]
    fn a_pass_must_fit_its_window_and_its_period() {
        let hour = [("Valve A", "1h")];
        assert_eq!(codes("end = '07:00'", &hour), []);
        assert_eq!(codes("end = '06:59'", &hour), [WindowCutoff]);
        assert_eq!(codes("start = '23:30'\nend = '00:30'", &hour), []);
        assert_eq!(codes("every = '59m'", &hour), [PeriodRestart]);
        assert_eq!(codes("", &[("Valve A", "0s")]), [Empty]);
        assert_eq!(codes("days = []", &hour), [Empty]);
    }

    #[test]
    fn repeats_are_counted_and_do_not_block() {
        let [finding] = &findings("end = '12:00'\nevery = '2h'", &[("Valve A", "1h")])[..] else { panic!() };
        assert_eq!(finding.sentence, "\"Test\" runs 3 times a day, every 2h");
        assert_eq!((finding.blocks, finding.days.len()), (false, 7));
        assert_eq!(serde_json::to_value(finding.code).unwrap(), "repeats_per_day");
    }

    #[test]
    fn touching_steps_count_as_one_stretch() {
        assert_eq!(codes("", &[("Valve A", "1h"), ("Valve A", "1h")]), []);
        assert_eq!(codes("", &[("Valve A", "1h"), ("Valve A", "61m")]), [MaxOn]);
        assert_eq!(codes("", &[("Valve A", "1h"), ("Shed light", "1s"), ("Valve A", "61m")]), []);
    }

    #[test]
    fn back_to_back_repeats_count_as_one_stretch() {
        let half_hour = [("Valve A", "30m")];
        assert_eq!(codes("end = '08:00'\nevery = '30m'", &half_hour), [RepeatsPerDay]);
        assert_eq!(codes("end = '08:30'\nevery = '30m'", &half_hour), [MaxOn, RepeatsPerDay]);
        assert_eq!(codes("every = '31m'", &half_hour), [RepeatsPerDay]);
        let ends = [("Valve A", "70m"), ("Shed light", "40m"), ("Valve A", "70m")];
        assert_eq!(codes("end = '09:00'\nevery = '3h'", &ends), []);
        assert!(findings("every = '3h'", &ends)[0].sentence.contains("\"Valve A\" on for 2h 20m"));
    }

    #[test]
    fn a_stretch_carries_over_from_sunday_to_monday() {
        let all_day = [("Shed light", "24h")];
        assert_eq!(codes("days = 'sun, tue'", &all_day), []);
        let [finding] = &findings("days = 'sun, mon, wed'", &all_day)[..] else { panic!() };
        assert!(
            finding.sentence.ends_with("on for 48h without a break, and its max_on is 24h (Monday, Sunday)")
        );
        assert!(findings("", &all_day)[0].sentence.contains("on for ever"));
    }

    #[test]
    fn a_following_pump_is_held_to_its_own_max_on() {
        assert_eq!(codes("", &[("Valve A", "90m"), ("Valve B", "90m 4s")]), []);
        let [finding] = &findings("", &[("Valve A", "90m"), ("Valve B", "90m 5s")])[..] else { panic!() };
        assert!(finding.blocks && finding.sentence.contains("\"Pump\" on for 3h 1s"), "{finding}");
    }

    #[test]
    fn a_valve_must_be_open_long_enough_for_its_pump() {
        assert_eq!(codes("", &[("Valve A", "4s")]), [StepTooShort]);
        assert_eq!(codes("", &[("Valve A", "5s"), ("관수 밸브 3", "1s")]), []);
    }

    #[test]
    fn a_pump_among_valves_should_follow_them() {
        assert_eq!(codes("", &[("Valve A", "1m"), ("Pump", "1m")]), [PumpFollowsValves]);
        let booster = "[[output]]\nname = 'Booster'\nkind = 'pump'\nboard = 'spare'\nchannel = 2";
        assert_eq!(codes(booster, &[("Valve A", "1m"), ("Booster", "1m")]), [StandAlonePump]);
        assert_eq!(codes(booster, &[("Booster", "1m")]), []);
    }

    #[test]
    fn a_pass_that_runs_into_the_next_day_is_pointed_out() {
        let schedule = |start| format!("start = '23:30'\n[sequence.on.mon]\nstart = '{start}'");
        let steps = [("Shed light", "1h")];
        assert_eq!(codes(&schedule("00:30"), &steps), []);
        let [finding] = &findings(&schedule("00:29"), &steps)[..] else { panic!() };
        assert_eq!((finding.code, &finding.days[..]), (DaysOverlap, &Weekday::ALL[6..]));
    }
}
