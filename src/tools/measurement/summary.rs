//! Every sensor of several places, at a glance.

use std::time::Duration;

use headgate_engine::Quality;
use headgate_site::{DAY, InputId, LONGEST_NAME, Name, Place, PlaceId, PlaceKind, Site, duration};
use headgate_store::history::Detail;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scope::{self, Channel, rounded};
use super::{MeasurementFilter, Stats};
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

const MOST_ZONES: usize = 25;
/// For a whole call.
const MOST_CHANNELS: usize = 80;

#[derive(Deserialize, JsonSchema)]
pub struct GetZoneSensorSummary {
    #[serde(default)]
    pub zone_ids: Vec<String>,
    pub measurement_type: Option<String>,
    /// Default 7d.
    pub time_range: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct ZoneSummaries {
    pub count: usize,
    pub time_range: String,
    pub zones: Vec<ZoneSummary>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub zones_without_data: Vec<Name>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unresolved: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct ZoneSummary {
    /// `None` for the sensors that have no place.
    pub zone_id: Option<PlaceId>,
    pub zone_name: Name,
    pub zone_type: PlaceKind,
    pub sensors: Vec<ChannelSummary>,
}

#[derive(Debug, Serialize)]
pub struct ChannelSummary {
    pub device_id: InputId,
    pub device_name: Name,
    pub measurement: String,
    pub unit: String,
    /// Set only while the quality is good.
    pub last_value: Option<f64>,
    pub last_time: Option<String>,
    pub quality: Quality,
    pub stats: Option<Stats>,
}

impl Tool for GetZoneSensorSummary {
    const SPEC: Spec = Spec::new(
        "get_zone_sensor_summary",
        "Sensors by place",
        Drawer::Measurement,
        Class::Read,
        "Latest value, minimum, maximum and average of every sensor, place by place. For comparing places.",
    )
    .working_offline();
    type Output = ZoneSummaries;
}

impl ReadTool for GetZoneSensorSummary {
    async fn read(self, context: &Context, _: &Caller) -> Result<ZoneSummaries, Failure> {
        let (site, range) = (context.engine.site(), scope::time_range(self.time_range, 7 * DAY)?);
        let filter = MeasurementFilter::given(self.measurement_type)?;
        let (places, unresolved) = places(&site, self.zone_ids)?;
        let mut groups: Vec<_> =
            places.into_iter().map(|place| (place, channels(&site, place, filter.as_ref()))).collect();
        let empty = groups.extract_if(.., |(_, channels)| channels.is_empty()).filter_map(|(place, _)| place);
        let mut zones_without_data: Vec<_> = empty.map(|place| place.name.clone()).take(MOST_ZONES).collect();

        let (total, mut room) =
            (groups.iter().map(|(_, channels)| channels.len()).sum::<usize>(), MOST_CHANNELS);
        groups.truncate(MOST_ZONES);
        for (_, channels) in &mut groups {
            channels.truncate(room);
            room -= channels.len();
        }
        groups.retain(|(_, channels)| !channels.is_empty());
        let all: Vec<_> = groups.iter().flat_map(|(_, channels)| channels.iter().copied()).collect();
        let (mut summaries, mut zones) =
            (summarise(context, &site, &all, range).await?.into_iter(), Vec::new());
        for (place, channels) in groups {
            let sensors: Vec<_> = summaries.by_ref().take(channels.len()).collect();
            let (zone_name, zone_type) =
                place.map_or((&site.name, PlaceKind::Site), |own| (&own.name, own.kind));
            if sensors.iter().all(|sensor| sensor.stats.is_none()) {
                zones_without_data.push(zone_name.clone());
            }
            zones.push(ZoneSummary {
                zone_id: place.map(|own| own.id),
                zone_name: zone_name.clone(),
                zone_type,
                sensors,
            });
        }
        let shown = MOST_CHANNELS - room;
        let warning = (shown < total).then(|| {
            format!(
                "Only {shown} of {total} measurements are shown. Name fewer places, or a measurement_type."
            )
        });
        Ok(ZoneSummaries {
            count: zones.len(),
            time_range: duration::format(range),
            zones,
            zones_without_data,
            unresolved,
            warning,
        })
    }
}

type Places<'a> = (Vec<Option<&'a Place>>, Vec<String>);

/// With none named, the outermost, so that no sensor comes twice. `None` holds the sensors with no place.
fn places(site: &Site, typed: Vec<String>) -> Result<Places<'_>, Failure> {
    if typed.len() > MOST_ZONES {
        return Err(Failure::invalid(format!("One call takes {MOST_ZONES} places at most.")));
    }
    let is_site = |place: &Place| place.kind == PlaceKind::Site;
    let outermost = site.places.iter().filter(|place| site.ancestry(place.parent).all(is_site)).map(Some);
    let whole: Vec<_> = outermost.chain([None]).collect();
    let (mut found, mut unresolved, mut failure) = (Vec::new(), Vec::new(), None);
    for name in typed {
        match scope::place(site, Some(name.clone())) {
            Ok(None) => return Ok((whole, Vec::new())),
            Ok(place) if found.contains(&place) => {}
            Ok(place) => found.push(place),
            Err(missing) => {
                unresolved.push(name.chars().take(LONGEST_NAME).collect());
                failure = Some(missing);
            }
        }
    }
    if found.is_empty() { failure.map_or(Ok((whole, unresolved)), Err) } else { Ok((found, unresolved)) }
}

fn channels<'a>(
    site: &'a Site,
    place: Option<&Place>,
    filter: Option<&MeasurementFilter>,
) -> Vec<Channel<'a>> {
    // There are far fewer places than sensors.
    let within: Vec<_> = match place {
        Some(place) => {
            site.places.iter().map(|own| Some(own.id)).filter(|own| site.is_within(*own, place.id)).collect()
        }
        None => vec![None],
    };
    let inputs = site.inputs.iter().filter(|input| within.contains(&input.place));
    let picked = inputs.flat_map(|input| match filter {
        Some(filter) => {
            filter.pick(site.measurements(input)).map(|measurement| Channel { input, measurement }).collect()
        }
        None => Vec::from_iter(Channel::all(site, input)),
    });
    picked.collect()
}

/// Each one's present value, and its statistics over `range`.
pub(super) async fn summarise(
    context: &Context,
    site: &Site,
    channels: &[Channel<'_>],
    range: Duration,
) -> Result<Vec<ChannelSummary>, Failure> {
    let now = context.engine.now();
    // A place and one inside it have sensors in common.
    let (mut wanted, mut places) = (Vec::new(), Vec::new());
    for channel in channels {
        let own = (channel.reference(), Detail::Stats);
        places.push(wanted.iter().position(|other| *other == own).unwrap_or_else(|| {
            wanted.push(own);
            wanted.len() - 1
        }));
    }
    let spreads = context
        .history
        .scan(wanted, now.wall_at(now.mono - range), now.wall, |_, trace| trace.spread())
        .await?;
    let summaries = channels.iter().zip(places).map(|(&Channel { input, measurement }, place)| {
        let live =
            context.engine.readings(site, input).into_iter().find(|own| own.measurement == measurement);
        let good = live.as_ref().and_then(|live| live.value.zip(live.taken));
        ChannelSummary {
            device_id: input.id,
            device_name: input.name.clone(),
            measurement: measurement.name.clone(),
            unit: measurement.unit.clone(),
            last_value: good.map(|(value, _)| value),
            last_time: good.map(|(_, (at, _))| site.local_time(at)),
            quality: live.map_or(Quality::Unknown, |live| live.quality),
            stats: spreads[place].map(|own| Stats {
                min: own.min,
                max: own.max,
                avg: rounded(own.mean, measurement.decimals.max(2)),
                count: own.count,
            }),
        }
    });
    Ok(summaries.collect())
}
