//! A function's options. One declaration, with [`options!`], gives the type, the keys of the file and
//! of the tools, their defaults and ranges, and what the function refers to.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::names::Names;
use super::schedule;
use super::settings::day_key;
use super::source::did_you_mean;
pub use super::table::{Field, Table};
use crate::{
    Days, FunctionId, Input, MeasurementRef, Name, Output, OutputId, Percent, Place, PlaceId, Reference,
    Site, Started, TimeOfDay, duration,
};

/// In any one list.
pub const MOST_ENTRIES: usize = 100;

/// Of a number, or of a duration in seconds.
pub type Range = RangeInclusive<f64>;

const ANY: Range = -1e9..=1e9;

/// What names can refer to.
pub struct Scope<'a> {
    pub site: &'a Site,
    pub places: &'a Names<Place>,
    pub outputs: &'a Names<Output>,
    pub inputs: &'a Names<Input>,
    pub functions: &'a Names<FunctionId>,
}

/// One key, as it is shown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OptionRow {
    pub key: String,
    pub value: Option<toml::Value>,
    #[serde(rename = "type")]
    pub shape: String,
    pub meaning: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<toml::Value>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
}

pub struct Key<T> {
    pub name: &'static str,
    pub meaning: &'static str,
    pub default: Option<T>,
    pub range: Option<Range>,
}

pub trait Setting: Sized {
    fn read(field: Field, scope: &Scope, range: Option<&Range>) -> Option<Self>;
    /// `None` where it is not set.
    fn write(&self, site: &Site) -> Option<toml::Value>;
    fn shape(range: Option<&Range>) -> String;
    fn refer(&self, _: &mut Vec<Reference>) {}
}

pub trait Options: Sized {
    const KEYS: &'static [&'static str];
    fn from_table(table: &Table, scope: &Scope) -> Option<Self>;
    /// With no values if there is no `own`.
    fn rows(own: Option<&Self>, site: &Site) -> Vec<OptionRow>;
    fn references(&self, found: &mut Vec<Reference>);
}

impl<T: Setting> Key<T> {
    pub fn read(self, table: &Table, scope: &Scope) -> Option<T> {
        let field = match self.default {
            Some(_) => table.get(self.name),
            None => table.need(self.name, &format!("<{}>", T::shape(self.range.as_ref()))),
        };
        field.map_or(self.default, |field| T::read(field, scope, self.range.as_ref()))
    }

    pub fn row(self, value: Option<&T>, site: &Site) -> OptionRow {
        OptionRow {
            key: self.name.to_owned(),
            value: value.and_then(|value| value.write(site)),
            shape: T::shape(self.range.as_ref()),
            meaning: self.meaning.trim().to_owned(),
            required: self.default.is_none(),
            default: self.default.and_then(|default| default.write(site)),
        }
    }
}

/// Declares structs whose fields read `key: Type = default => range,`. With no default it is required.
macro_rules! options {
    (@key $meaning:literal $key:ident $type:ty [$($default:expr)?] [$($range:expr)?]) => {
        $crate::file::function_options::Key::<$type> {
            name: stringify!($key),
            meaning: $meaning,
            default: None $(.or(Some($default)))?,
            range: None $(.or(Some($range)))?,
        }
    };
    ($($(#[$doc:meta])* pub struct $name:ident {
        $(#[doc = $meaning:literal] $key:ident: $type:ty $(= $default:expr)? $(=> $range:expr)?,)+
    })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        pub struct $name {
            $(#[doc = $meaning] pub $key: $type,)+
        }

        impl $crate::file::function_options::Options for $name {
            const KEYS: &'static [&'static str] = &[$(stringify!($key)),+];

            fn from_table(
                table: &$crate::file::function_options::Table,
                scope: &$crate::file::function_options::Scope,
            ) -> Option<Self> {
                $(let $key = options!(@key $meaning $key $type [$($default)?] [$($range)?]).read(table, scope);)+
                Some(Self { $($key: $key?),+ })
            }

            fn rows(own: Option<&Self>, site: &$crate::Site) -> Vec<$crate::file::OptionRow> {
                vec![$(
                    options!(@key $meaning $key $type [$($default)?] [$($range)?]).row(own.map(|own| &own.$key), site)
                ),+]
            }

            fn references(&self, found: &mut Vec<$crate::Reference>) {
                $($crate::file::function_options::Setting::refer(&self.$key, found);)+
            }
        }
    )+};
}
pub(crate) use options;

/// Declares enums that are written as one of a few words.
macro_rules! choices {
    ($(pub enum $name:ident { $($variant:ident = $word:literal),+ })+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $(#[serde(rename = $word)] $variant),+
        }

        impl $crate::file::function_options::Setting for $name {
            fn read(
                field: $crate::file::function_options::Field,
                _: &$crate::file::function_options::Scope,
                _: Option<&$crate::file::function_options::Range>,
            ) -> Option<Self> {
                field.one_of(&[$(($word, Self::$variant)),+])
            }

            fn write(&self, _: &$crate::Site) -> Option<toml::Value> {
                Some(match self { $(Self::$variant => $word.into()),+ })
            }

            fn shape(_: Option<&$crate::file::function_options::Range>) -> String {
                [$($word),+].join(" or ")
            }
        }
    )+};
}
pub(crate) use choices;

/// The keys that differ from their defaults.
pub fn table_of(rows: Vec<OptionRow>) -> toml::Table {
    let set = rows.into_iter().filter(|row| row.value != row.default);
    set.filter_map(|row| Some((row.key, row.value?))).collect()
}

impl<T: Options> Setting for T {
    fn read(field: Field, scope: &Scope, _: Option<&Range>) -> Option<Self> {
        T::from_table(&field.table("this entry", T::KEYS)?, scope)
    }

    fn write(&self, site: &Site) -> Option<toml::Value> {
        Some(toml::Value::Table(table_of(T::rows(Some(self), site))))
    }

    fn shape(_: Option<&Range>) -> String {
        format!("{{{}}}", T::KEYS.join(", "))
    }

    fn refer(&self, found: &mut Vec<Reference>) {
        self.references(found);
    }
}

impl<T: Setting> Setting for Option<T> {
    fn read(field: Field, scope: &Scope, range: Option<&Range>) -> Option<Self> {
        T::read(field, scope, range).map(Some)
    }

    fn write(&self, site: &Site) -> Option<toml::Value> {
        self.as_ref()?.write(site)
    }

    fn shape(range: Option<&Range>) -> String {
        T::shape(range)
    }

    fn refer(&self, found: &mut Vec<Reference>) {
        self.iter().for_each(|inner| inner.refer(found));
    }
}

impl<T: Setting> Setting for Vec<T> {
    fn read(field: Field, scope: &Scope, range: Option<&Range>) -> Option<Self> {
        // Every entry is read, so that every mistake is noted.
        let read: Vec<_> =
            field.list(MOST_ENTRIES).into_iter().map(|item| T::read(item, scope, range)).collect();
        read.into_iter().collect()
    }

    fn write(&self, site: &Site) -> Option<toml::Value> {
        Some(toml::Value::Array(self.iter().filter_map(|item| item.write(site)).collect()))
    }

    fn shape(range: Option<&Range>) -> String {
        format!("list of {}", T::shape(range))
    }

    fn refer(&self, found: &mut Vec<Reference>) {
        self.iter().for_each(|item| item.refer(found));
    }
}

impl Setting for f64 {
    fn read(field: Field, _: &Scope, range: Option<&Range>) -> Option<Self> {
        field.number(range.cloned().unwrap_or(ANY))
    }

    fn write(&self, _: &Site) -> Option<toml::Value> {
        Some(if self.fract() == 0.0 { (*self as i64).into() } else { (*self).into() })
    }

    fn shape(range: Option<&Range>) -> String {
        range.map_or("number".to_owned(), |range| format!("number, {} to {}", range.start(), range.end()))
    }
}

fn durations(range: Option<&Range>) -> RangeInclusive<Duration> {
    range.map_or(Duration::ZERO..=crate::LONGEST_RUN, |range| {
        Duration::from_secs_f64(*range.start())..=Duration::from_secs_f64(*range.end())
    })
}

impl Setting for Duration {
    fn read(field: Field, _: &Scope, range: Option<&Range>) -> Option<Self> {
        field.duration_in(durations(range))
    }

    fn write(&self, _: &Site) -> Option<toml::Value> {
        Some(duration::format(*self).into())
    }

    fn shape(range: Option<&Range>) -> String {
        let (least, most) = durations(range).into_inner();
        format!("duration, {} to {}", duration::format(least), duration::format(most))
    }
}

fn started(field: Field, scope: &Scope) -> Option<Started> {
    let (name, sequences) = (field.name()?, &scope.site.sequences);
    if let Some(sequence) = sequences.iter().find(|sequence| sequence.name.matches(&name)) {
        return Some(Started(sequence.id));
    }
    let known = sequences.iter().map(|sequence| sequence.name.as_str());
    field.at.refuse(
        format_args!("there is no sound sequence called \"{name}\""),
        did_you_mean(name.as_str(), known, format_args!("Add or mend that sequence, or name another.")),
    )
}

/// A setting with no range: its shape, its reader, its writer and perhaps what it refers to.
macro_rules! plain {
    ($($type:ty: $shape:literal, $read:expr, $write:expr $(, $refer:expr)?;)+) => {$(
        impl Setting for $type {
            fn read(field: Field, scope: &Scope, _: Option<&Range>) -> Option<Self> {
                let read: fn(Field, &Scope) -> Option<Self> = $read;
                read(field, scope)
            }

            fn write(&self, site: &Site) -> Option<toml::Value> {
                let write: fn(&Self, &Site) -> Option<toml::Value> = $write;
                write(self, site)
            }

            fn shape(_: Option<&Range>) -> String {
                $shape.to_owned()
            }

            $(fn refer(&self, found: &mut Vec<Reference>) {
                let refer: fn(&Self) -> Reference = $refer;
                found.push(refer(self));
            })?
        }
    )+};
}

plain! {
    bool: "true or false", |field, _| field.flag(), |flag, _| Some((*flag).into());
    Name: "text", |field, _| field.name(), |text, _| Some(text.as_str().into());
    TimeOfDay: "HH:MM", |field, _| field.time(), |time, _| Some(time.to_string().into());
    Percent: "whole percent",
        |field, _| f64::from(field.whole(0..=100u8, "Write")?).try_into().ok(),
        |percent, _| Some(i64::from(u8::from(*percent)).into());
    Days: "weekdays",
        |field, _| Some(Days::of(schedule::days(field))),
        |days, _| Some(days.0.iter().copied().map(day_key).collect::<Vec<_>>().into());
    OutputId: "output",
        |field, scope| Some(scope.outputs.resolve(field)?.id),
        |id, site| Some(site.output_name(*id).into()),
        |id| Reference::Output(*id);
    PlaceId: "place",
        |field, scope| Some(scope.places.resolve(field)?.id),
        |id, site| Some(site.place(*id)?.name.as_str().into()),
        |id| Reference::Place(*id);
    FunctionId: "action list",
        |field, scope| scope.functions.resolve(field).copied(),
        |id, site| Some(site.function(*id)?.name.as_str().into()),
        |id| Reference::List(*id);
    Started: "sequence",
        started,
        |started, site| Some(site.sequence(started.0)?.name.as_str().into()),
        |started| Reference::Sequence(started.0);
    MeasurementRef: "Input.measurement",
        |field, scope| field.measurement(scope.inputs, scope.site),
        |of, site| Some(site.measurement_name(of).into()),
        |of| Reference::Sensor(of.clone());
}
