//! Where a sequence would use a pump or an output at the same time as another active one.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use headgate_site::{DAY, OutputId, Sequence, Site, TimeOfDay, Weekday};
use jiff::Timestamp;

use super::plan::{first_start, time_of_day};
use super::wording;

/// Milliseconds.
type Span = Range<i64>;

const WEEK: i64 = 7 * DAY.as_millis() as i64;

/// One day's passes.
struct Passes {
    day: Weekday,
    /// From the first start to the end of the last pass, counted from the start of Monday.
    busy: Span,
    every: i64,
    count: i64,
    /// Counted from the start of a pass. A valve goes under the pump that follows it.
    uses: BTreeMap<OutputId, Vec<Span>>,
}

pub fn with_others(site: &Site, sequence: &Sequence, now: Timestamp) -> Vec<String> {
    let own = week(site, sequence, now);
    let mut lines = Vec::new();
    for other in site.sequences.iter().filter(|other| other.active && other.id != sequence.id) {
        let theirs = week(site, other, now);
        let mut days_by_clash: BTreeMap<(OutputId, TimeOfDay), Vec<Weekday>> = BTreeMap::new();
        for passes in &own {
            for &output in passes.uses.keys() {
                if let Some(at) = theirs.iter().filter_map(|theirs| passes.first_clash(theirs, output)).min()
                {
                    days_by_clash.entry((output, time_of_day(at))).or_default().push(passes.day);
                }
            }
        }
        let mut found: Vec<_> = days_by_clash.into_iter().collect();
        found.sort_by_key(|((output, time), days)| (days[0], *time, site.output_name(*output)));
        lines.extend(found.iter().map(|((output, time), days)| {
            let (name, output) = (wording::quoted(&other.name), site.output_name(*output));
            format!("{}, first at {time}: {name} uses {output} at the same time.", wording::days(days))
        }));
    }
    lines
}

fn week(site: &Site, sequence: &Sequence, now: Timestamp) -> Vec<Passes> {
    let millis = |duration: Duration| duration.as_millis() as i64;
    let of_day = |day: Weekday| {
        let (window, layout) = (sequence.day(day).window, sequence.layout(day));
        let mut uses: BTreeMap<_, Vec<Span>> = BTreeMap::new();
        for (slot, member) in layout.members() {
            let shared = site.output(member.output).and_then(|output| output.supply).unwrap_or(member.output);
            let (spans, span) = (uses.entry(shared).or_default(), millis(slot.from)..millis(slot.until));
            match spans.last_mut().filter(|last| (last.start..=last.end).contains(&span.start)) {
                Some(last) => last.end = last.end.max(span.end),
                None => spans.push(span),
            }
        }
        let opens = millis(DAY * day.index() as u32) + first_start(site, sequence, day, now);
        let (every, count) = (millis(window.every.unwrap_or(DAY)), i64::from(window.passes(layout.length)));
        let busy = opens..opens + every * (count - 1) + millis(layout.length);
        (count > 0).then_some(Passes { day, busy, every, count, uses })
    };
    sequence.enabled_days().filter_map(of_day).collect()
}

impl Passes {
    fn first_clash(&self, other: &Self, output: OutputId) -> Option<i64> {
        let (own, theirs) = (self.uses.get(&output)?, other.uses.get(&output)?);
        // Sunday night meets Monday morning.
        let shift = [-WEEK, 0, WEEK].into_iter().find(|shift| {
            other.busy.start + shift < self.busy.end && self.busy.start < other.busy.end + shift
        })?;
        (0..other.count).find_map(|pass| {
            let start = other.busy.start + shift + pass * other.every;
            let pairs = theirs.iter().flat_map(|theirs| own.iter().map(move |own| (own, theirs)));
            pairs
                .filter_map(|(own, theirs)| self.first_within(own, start + theirs.start..start + theirs.end))
                .min()
        })
    }

    /// The first moment of `time` that falls in `part` of one of these passes.
    fn first_within(&self, part: &Span, time: Span) -> Option<i64> {
        let pass = ((time.start - self.busy.start - part.end).div_euclid(self.every) + 1).max(0);
        let begins = self.busy.start + pass * self.every + part.start;
        (pass < self.count && begins < time.end).then_some(begins.max(time.start))
    }
}
