//! A sequence's irrigation keys.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use super::settings::{Describer, Settings, array, string, word};
use super::table::{Field, Table};
use super::water::{Known, number, threshold, time};
use crate::{
    Anchor, Balance, Cycle, DAY, Dates, DayMark, Injection, OutputId, OutputKind, Quantity, RadiationStart,
    RainSkip, SoilSkip, TimeOfDay, Watering, duration,
};

pub const WATERING_KEYS: &[&str] = &[
    "days_of_month",
    "every_days",
    "first_day",
    "season",
    "start_at",
    "finish_by",
    "no_water",
    "budget",
    "shortest_run",
    "cycle",
    "soak",
    "litres",
    "rain_skip",
    "soil_skip",
    "inject",
    "radiation",
    "balance",
];
const BALANCE_KEYS: &[&str] = &[
    "mm_per_hour",
    "fallback_mm",
    "crop_factor",
    "start_at_mm",
    "capacity_mm",
    "elevation",
    "wind_height",
    "temperature",
    "humidity",
    "wind",
    "radiation",
    "rain",
];
const PARITIES: &[(&str, bool)] = &[("odd", true), ("even", false)];
const MINUTE: Duration = Duration::from_mins(1);
const USUAL_CAPACITY: f64 = 50.0;
const USUAL_WIND_HEIGHT: f64 = 2.0;

/// Two keys that mean nothing apart.
fn both<'a>(table: &Table<'a>, [a, b]: [(&str, &str); 2]) -> Option<(Field<'a>, Field<'a>)> {
    table.get(a.0).or(table.get(b.0))?;
    table.need(a.0, a.1).zip(table.need(b.0, b.1))
}

/// A list of `A to B`.
fn ranges<T: FromStr>(table: &Table, key: &str, example: &str, fits: fn(&(T, T)) -> bool) -> Vec<(T, T)> {
    let range = |item: Field| {
        let text = item.text()?;
        let ends = text.split_once(" to ").or_else(|| text.split_once(['-', '–']));
        let range = ends.and_then(|(first, last)| first.parse().ok().zip(last.parse().ok())).filter(fits);
        range.or_else(|| item.cannot_be(text, format_args!("Write it like \"{example}\".")))
    };
    table.get(key).map(|field| field.list(24)).unwrap_or_default().into_iter().filter_map(range).collect()
}

fn dates(table: &Table) -> Dates {
    let interval =
        both(table, [("every_days", "3"), ("first_day", "\"2027-04-01\"")]).and_then(|(days, first)| {
            let text = first.text()?;
            let date =
                text.parse().ok().or_else(|| first.cannot_be(text, "Write a date like \"2027-04-01\"."));
            days.whole(1..=90, "Write").zip(date)
        });
    Dates {
        odd: table.get("days_of_month").and_then(|field| field.one_of(PARITIES)),
        interval,
        seasons: ranges(table, "season", "Apr 1 to Oct 15", |_| true),
    }
}

fn anchor(table: &Table) -> Option<Anchor> {
    let mark = |field: Field| {
        let text = field.text()?;
        let advice = "Write a time like \"06:00\", \"sunset\" or \"sunrise - 30m\", with 6h at most.";
        DayMark::parse(text).or_else(|| field.cannot_be(text, advice))
    };
    match (table.get("start_at"), table.get("finish_by")) {
        (Some(_), Some(field)) => field.at.refuse("there is a `start_at` as well", "Keep one of them."),
        (Some(field), None) => mark(field).map(Anchor::StartAt),
        (None, field) => mark(field?).map(Anchor::FinishBy),
    }
}

impl Known<'_> {
    pub fn watering(&self, table: &Table) -> Watering {
        let cycle = both(table, [("cycle", "\"20m\""), ("soak", "\"1h\"")]).and_then(|(cycle, soak)| {
            let (longest, soak) = cycle.duration_in(MINUTE..=DAY).zip(soak.duration_in(MINUTE..=DAY))?;
            Some(Cycle { longest, soak })
        });
        let budget = table.get("budget").and_then(|field| field.whole(0..=300, "In percent it is"));
        Watering {
            dates: dates(table),
            anchor: anchor(table),
            no_water: ranges::<TimeOfDay>(table, "no_water", "10:00 to 18:00", |(from, until)| from != until),
            budget: budget.filter(|budget| *budget != 100),
            shortest_run: time(table, "shortest_run", Duration::ZERO..=DAY).unwrap_or_default(),
            cycle,
            litres: table.get("litres").map(|field| self.litres(field)).unwrap_or_default(),
            rain_skip: table.get("rain_skip").and_then(|field| self.rain_skip(field)),
            soil_skip: table.get("soil_skip").and_then(|field| {
                let table = field.table("`soil_skip`", &["sensor", "above", "below"])?;
                Some(SoilSkip { sensor: self.any_sensor(&table)?, wet: threshold(&table)? })
            }),
            injection: table.get("inject").and_then(|field| self.injection(field)),
            radiation: table.get("radiation").and_then(|field| self.radiation(field)),
            balance: table.get("balance").and_then(|field| self.balance(field)),
        }
    }

    fn litres(&self, field: Field) -> Vec<(OutputId, f64)> {
        let mut doses: Vec<(OutputId, f64)> = Vec::new();
        for entry in field.entries("{ \"Valve A\" = 200 }", super::MOST_STEPS) {
            let name = super::values::name_at(entry.at, entry.key);
            let output = name.and_then(|name| self.outputs.resolve_name(&name, entry.at));
            match output.zip(entry.number(0.1..=10_000_000.0)) {
                Some((output, _)) if doses.iter().any(|(other, _)| *other == output.id) => {
                    entry.at.mistake(format_args!("\"{}\" is named twice", output.name), "Name it once.")
                }
                dose => doses.extend(dose.map(|(output, litres)| (output.id, litres))),
            }
        }
        doses
    }

    fn rain_skip(&self, field: Field) -> Option<RainSkip> {
        let table = field.table("`rain_skip`", &["sensor", "mm", "within"])?;
        let sensor = self.any_sensor(&table)?;
        if self.site.measurement(&sensor)?.1.unit.is_empty() {
            table.only_for("a rain gauge", &["mm", "within"]);
            return Some(RainSkip { sensor, amount: None });
        }
        let within = time(&table, "within", 60 * MINUTE..=RainSkip::LONGEST_MEMORY).unwrap_or(DAY);
        let sensor = self.measuring(field, sensor, Quantity::Rain)?;
        Some(RainSkip { sensor, amount: Some((table.need("mm", "5")?.number(0.1..=1000.0)?, within)) })
    }

    fn injection(&self, field: Field) -> Option<Injection> {
        let table = field.table("`inject`", &["doser", "ml_per_litre", "flush"])?;
        let doser = self.outputs.resolve(table.need("doser", "\"Feed\"")?)?;
        if doser.kind != OutputKind::Doser {
            return field.at.refuse(format_args!("\"{}\" is not a doser", doser.name), "Name a doser.");
        }
        Some(Injection {
            doser: doser.id,
            ml_per_litre: table.need("ml_per_litre", "2")?.number(0.001..=100.0)?,
            flush: table.need("flush", "\"2m\"")?.duration_in(Duration::ZERO..=DAY)?,
        })
    }

    fn radiation(&self, field: Field) -> Option<RadiationStart> {
        let table = field.table("`radiation`", &["sensor", "sum", "min_gap", "max_gap"])?;
        let min_gap = table.need("min_gap", "\"20m\"")?.duration_in(MINUTE..=DAY)?;
        Some(RadiationStart {
            sensor: self.sensor(table.need("sensor", "\"Sun.radiation\"")?, Quantity::Radiation)?,
            sum: table.need("sum", "100")?.number(1.0..=5000.0)?,
            min_gap,
            max_gap: table.need("max_gap", "\"2h\"")?.duration_in(min_gap..=DAY)?,
        })
    }

    fn balance(&self, field: Field) -> Option<Balance> {
        let table = field.table("`balance`", BALANCE_KEYS)?;
        let sensor = |key, quantity| table.get(key).and_then(|field| self.sensor(field, quantity));
        let capacity_mm = number(&table, "capacity_mm", 1.0..=1000.0).unwrap_or(USUAL_CAPACITY);
        Some(Balance {
            crop_factor: number(&table, "crop_factor", 0.05..=2.0).unwrap_or(1.0),
            start_at_mm: number(&table, "start_at_mm", 0.0..=capacity_mm).unwrap_or_default(),
            capacity_mm,
            elevation: number(&table, "elevation", -500.0..=6000.0).unwrap_or_default(),
            wind_height: number(&table, "wind_height", 0.5..=100.0).unwrap_or(USUAL_WIND_HEIGHT),
            temperature: sensor("temperature", Quantity::Temperature),
            humidity: sensor("humidity", Quantity::Humidity),
            wind: sensor("wind", Quantity::Wind),
            radiation: sensor("radiation", Quantity::Radiation),
            rain: sensor("rain", Quantity::Rain),
            mm_per_hour: table.need("mm_per_hour", "10")?.number(0.1..=500.0)?,
            fallback_mm: table.need("fallback_mm", "4")?.number(0.0..=20.0)?,
        })
    }
}

fn listed(ranges: &[(impl Display, impl Display)]) -> Option<String> {
    (!ranges.is_empty()).then(|| array(ranges.iter().map(|(first, last)| format!("{first} to {last}"))))
}

impl Describer<'_> {
    pub(super) fn watering(&self, settings: Settings, own: &Watering) -> Settings {
        let time = |time| Some(duration::format(time));
        let (start_at, finish_by) = match own.anchor {
            Some(Anchor::StartAt(mark)) => (Some(mark), None),
            other => (None, other.map(Anchor::mark)),
        };
        let dose =
            |(output, litres): &(OutputId, f64)| format!("{} = {litres}", string(self.output_name(*output)));
        let litres: Vec<_> = own.litres.iter().map(dose).collect();
        let rain_skip = own.rain_skip.as_ref().map(|skip| {
            let (mm, within) = skip.amount.unzip();
            self.sensor(&skip.sensor).bare("mm", mm).text("within", within.and_then(time))
        });
        let soil_skip = own.soil_skip.as_ref().map(|skip| self.sensor(&skip.sensor).threshold(skip.wet));
        let inject = own.injection.map(|injection| {
            Settings::default()
                .text("doser", Some(self.output_name(injection.doser)))
                .bare("ml_per_litre", Some(injection.ml_per_litre))
                .text("flush", time(injection.flush))
        });
        let radiation = own.radiation.as_ref().map(|start| {
            let sum = self.sensor(&start.sensor).bare("sum", Some(start.sum));
            sum.text("min_gap", time(start.min_gap)).text("max_gap", time(start.max_gap))
        });
        settings
            .text("days_of_month", own.dates.odd.map(|odd| word(PARITIES, odd)))
            .bare("every_days", own.dates.interval.map(|(days, _)| days))
            .text("first_day", own.dates.interval.map(|(_, first)| first))
            .bare("season", listed(&own.dates.seasons))
            .text("start_at", start_at)
            .text("finish_by", finish_by)
            .bare("no_water", listed(&own.no_water))
            .bare("budget", own.budget)
            .duration("shortest_run", own.shortest_run, Duration::ZERO)
            .text("cycle", own.cycle.and_then(|cycle| time(cycle.longest)))
            .text("soak", own.cycle.and_then(|cycle| time(cycle.soak)))
            .bare("litres", (!litres.is_empty()).then(|| format!("{{ {} }}", litres.join(", "))))
            .bare("rain_skip", rain_skip.map(Settings::inline))
            .bare("soil_skip", soil_skip.map(Settings::inline))
            .bare("inject", inject.map(Settings::inline))
            .bare("radiation", radiation.map(Settings::inline))
            .bare("balance", own.balance.as_ref().map(|balance| self.balance(balance).inline()))
    }

    fn balance(&self, own: &Balance) -> Settings {
        let sensor = |of: &Option<_>| of.as_ref().map(|of| self.measurement(of));
        Settings::default()
            .bare("mm_per_hour", Some(own.mm_per_hour))
            .bare("fallback_mm", Some(own.fallback_mm))
            .unless("crop_factor", own.crop_factor, 1.0)
            .unless("start_at_mm", own.start_at_mm, 0.0)
            .unless("capacity_mm", own.capacity_mm, USUAL_CAPACITY)
            .unless("elevation", own.elevation, 0.0)
            .unless("wind_height", own.wind_height, USUAL_WIND_HEIGHT)
            .text("temperature", sensor(&own.temperature))
            .text("humidity", sensor(&own.humidity))
            .text("wind", sensor(&own.wind))
            .text("radiation", sensor(&own.radiation))
            .text("rain", sensor(&own.rain))
    }
}
