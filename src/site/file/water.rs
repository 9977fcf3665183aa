//! An output's water keys, and what reading irrigation keys has in common.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::names::Names;
use super::settings::{Describer, Settings, Value, array};
use super::table::{Field, Table};
use crate::{
    DAY, DryRun, Input, MeasurementRef, Meter, Name, Output, OutputKind, Quantity, Site, Threshold, Water,
};

pub const WATER_KEYS: &[&str] = &["flow", "meter", "most_open", "most_flow", "dry_run", "excludes"];
const FLOWS: RangeInclusive<f64> = 0.0001..=100_000.0;
const HOUR: Duration = Duration::from_hours(1);

/// What a key may refer to.
pub struct Known<'a> {
    pub site: &'a Site,
    pub outputs: &'a Names<Output>,
    pub inputs: &'a Names<Input>,
}

pub fn number(table: &Table, key: &str, range: RangeInclusive<f64>) -> Option<f64> {
    table.get(key)?.number(range)
}

pub fn time(table: &Table, key: &str, range: RangeInclusive<Duration>) -> Option<Duration> {
    table.get(key)?.duration_in(range)
}

pub fn threshold(table: &Table) -> Option<Threshold> {
    let any = f64::from(i32::MIN)..=f64::from(i32::MAX);
    match (table.get("below"), table.get("above")) {
        (Some(field), None) => field.number(any).map(Threshold::Below),
        (None, Some(field)) => field.number(any).map(Threshold::Above),
        _ => table.at.refuse(
            "this needs either `below` or `above`",
            "Give one. A contact reads 1 while it is active and 0 otherwise, so compare it with 0.5.",
        ),
    }
}

impl Known<'_> {
    pub fn any_sensor(&self, table: &Table) -> Option<MeasurementRef> {
        table.need("sensor", "\"Input.measurement\"")?.measurement(self.inputs, self.site)
    }

    pub fn sensor(&self, field: Field, quantity: Quantity) -> Option<MeasurementRef> {
        self.measuring(field, field.measurement(self.inputs, self.site)?, quantity)
    }

    pub fn measuring(&self, field: Field, of: MeasurementRef, quantity: Quantity) -> Option<MeasurementRef> {
        if self.site.measurement(&of).is_some_and(|(_, own)| quantity.factor(&own.unit).is_some()) {
            return Some(of);
        }
        let units: Vec<_> = quantity.units().iter().map(|(unit, _)| *unit).collect();
        field.at.refuse(
            format_args!("this sensor gives no \"{}\" in {}", of.measurement, units.join(" or ")),
            "Name one that does.",
        )
    }

    pub fn water(&self, table: &Table, output: &Output) -> Water {
        if !output.kind.moves_water() {
            table.only_for("an output that moves water", &["flow", "meter", "dry_run"]);
        }
        if !output.kind.may_supply_valves() {
            table.only_for("a pump or master valve", &["most_open", "most_flow"]);
        }
        if output.kind == OutputKind::Doser {
            table.only_for("a valve, pump or master valve", &["meter"]);
        }
        let rival = |item: Field| match self.outputs.resolve(item)? {
            rival if rival.motor.or(output.motor).is_some() => {
                item.at.refuse("a vent or curtain cannot exclude or be excluded", "Remove it.")
            }
            rival
                if rival.id == output.id
                    || rival.supply == Some(output.id)
                    || output.supply == Some(rival.id) =>
            {
                item.at.refuse(format_args!("\"{}\" must be on together with it", rival.name), "Remove it.")
            }
            rival => Some(rival.id),
        };
        let rivals = table.get("excludes").map(|field| field.list(100)).unwrap_or_default();
        Water {
            flow: number(table, "flow", FLOWS),
            meter: table.get("meter").and_then(|field| self.meter(field)),
            most_open: table.get("most_open").and_then(|field| field.whole(1..=1000, "Write")),
            most_flow: number(table, "most_flow", FLOWS),
            dry_run: table.get("dry_run").and_then(|field| self.dry_run(field)),
            excludes: rivals.into_iter().filter_map(rival).collect(),
        }
    }

    fn meter(&self, field: Field) -> Option<Meter> {
        let on = |field: Field| {
            let meter = Meter::on(self.inputs.resolve(field)?.id);
            self.measuring(field, meter.flow(), Quantity::Flow).map(|_| meter)
        };
        if !field.value.get_ref().is_table() {
            return on(field);
        }
        let table = field
            .table("this meter", &["input", "fill", "persist", "tolerance", "leak_above", "leak_locks"])?;
        let usual = on(table.need("input", "\"Water meter\"")?)?;
        Some(Meter {
            fill: time(&table, "fill", Duration::ZERO..=HOUR).unwrap_or(usual.fill),
            persist: time(&table, "persist", Duration::ZERO..=HOUR).unwrap_or(usual.persist),
            tolerance: number(&table, "tolerance", 5.0..=95.0).unwrap_or(usual.tolerance),
            leak_above: number(&table, "leak_above", 0.0..=100_000.0).unwrap_or(usual.leak_above),
            leak_locks: table.get("leak_locks").and_then(Field::flag).unwrap_or(usual.leak_locks),
            ..usual
        })
    }

    fn dry_run(&self, field: Field) -> Option<DryRun> {
        let table = field.table("`dry_run`", &["sensor", "below", "above", "recover"])?;
        let recover = time(&table, "recover", Duration::ZERO..=DAY).unwrap_or(DryRun::USUAL_RECOVERY);
        Some(DryRun { sensor: self.any_sensor(&table)?, low: threshold(&table)?, recover })
    }
}

/// Fills in `site.outputs`, whose water keys can name inputs.
pub fn read(tables: &[(Name, Table)], outputs: &Names<Output>, inputs: &Names<Input>, site: &mut Site) {
    let known = Known { site, outputs, inputs };
    let read =
        tables.iter().filter_map(|(name, table)| Some((known.water(table, outputs.get(name)?), table)));
    let (waters, tables): (Vec<_>, Vec<_>) = read.unzip();
    site.outputs.iter_mut().zip(waters).for_each(|(output, water)| output.water = water);
    for (supply, table) in site.outputs.iter().zip(tables) {
        let Some((field, most)) = table.get("most_flow").zip(supply.water.most_flow) else { continue };
        if let Some(valve) =
            site.valves_of(supply.id).find(|valve| valve.water.flow.is_none_or(|own| own > most))
        {
            field.at.mistake(
                format_args!("\"{}\" has no `flow`, or one above this `most_flow`", valve.name),
                "State the flow of each valve of this supply, in litres a minute.",
            );
        }
    }
}

impl Settings {
    /// The pairs that a file would show, with their values as TOML.
    pub(super) fn pairs(self) -> impl Iterator<Item = (String, String)> {
        self.0.into_iter().filter(|setting| !setting.implied).filter_map(|setting| match setting.value {
            Value::Plain(value) => Some((setting.key.into_owned(), value)),
            _ => None,
        })
    }

    pub(super) fn inline(self) -> String {
        let pairs: Vec<_> = self.pairs().map(|(key, value)| format!("{key} = {value}")).collect();
        format!("{{ {} }}", pairs.join(", "))
    }

    pub(super) fn unless<T: PartialEq + std::fmt::Display>(
        self,
        key: &'static str,
        value: T,
        usual: T,
    ) -> Self {
        self.bare(key, (value != usual).then_some(value))
    }

    pub(super) fn threshold(self, threshold: Threshold) -> Self {
        match threshold {
            Threshold::Below(limit) => self.bare("below", Some(limit)),
            Threshold::Above(limit) => self.bare("above", Some(limit)),
        }
    }
}

impl Describer<'_> {
    pub(super) fn sensor(&self, of: &MeasurementRef) -> Settings {
        Settings::default().text("sensor", Some(self.measurement(of)))
    }

    pub(super) fn water(&self, settings: Settings, water: &Water) -> Settings {
        let meter = water.meter.map(|meter| {
            let usual = Meter::on(meter.input);
            Settings::default()
                .text("input", Some(self.input_name(meter.input)))
                .duration("fill", meter.fill, usual.fill)
                .duration("persist", meter.persist, usual.persist)
                .unless("tolerance", meter.tolerance, usual.tolerance)
                .unless("leak_above", meter.leak_above, usual.leak_above)
                .unless("leak_locks", meter.leak_locks, usual.leak_locks)
        });
        let dry_run = water.dry_run.as_ref().map(|own| {
            self.sensor(&own.sensor).threshold(own.low).duration(
                "recover",
                own.recover,
                DryRun::USUAL_RECOVERY,
            )
        });
        let rivals = water.excludes.iter().map(|rival| self.output_name(*rival));
        settings
            .bare("flow", water.flow)
            .bare("meter", meter.map(Settings::inline))
            .bare("most_open", water.most_open)
            .bare("most_flow", water.most_flow)
            .bare("dry_run", dry_run.map(Settings::inline))
            .bare("excludes", (!water.excludes.is_empty()).then(|| array(rivals)))
    }
}
