//! How one place is doing, in one call.

use std::collections::HashSet;

use headgate_control::Commanded;
use headgate_site::{Name, PlaceKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::device::OutputState;
use crate::measurement::SensorState;
use crate::system::{AlarmState, SequenceState, StopState};
use crate::{Caller, Class, Context, Drawer, Excerpt, Failure, ReadTool, Spec, Tool, resolve};

const MOST_ROWS: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub struct GetPlaceOverview {
    pub place: String,
}

#[derive(Debug, Serialize)]
pub struct PlaceOverview {
    /// Such as `House 1 > Bench A`.
    pub place: Option<String>,
    pub kind: PlaceKind,
    pub places_inside: Excerpt<Name>,
    pub stop: Option<StopState>,
    /// Of the whole site, newest first.
    pub site_alarms: Excerpt<AlarmState>,
    /// Those in trouble first.
    pub sensors: Excerpt<SensorState>,
    /// With the pumps that feed it. Those in trouble first, then those that are on.
    pub outputs: Excerpt<OutputState>,
    /// Those that use its outputs: the running ones, then by next start.
    pub sequences: Excerpt<SequenceState>,
    #[serde(rename = "_omitted", skip_serializing_if = "Option::is_none")]
    pub omitted: Option<&'static str>,
    #[serde(rename = "_reading")]
    pub reading: [&'static str; 1],
}

impl Tool for GetPlaceOverview {
    const SPEC: Spec = Spec::new(
        "get_place_overview",
        "How a place is",
        Drawer::Space,
        Class::Read,
        "How a place is now: its readings, what is on, what runs next, and any stop or alarm.",
    );
    type Output = PlaceOverview;
}

impl ReadTool for GetPlaceOverview {
    async fn read(self, context: &Context, _: &Caller) -> Result<PlaceOverview, Failure> {
        let (controller, now) = (context.engine.controller(), context.engine.now());
        let site = controller.site();
        let place = resolve::one("place", &self.place, site.places.iter())?;

        let inputs = site.inputs.iter().filter(|input| site.is_within(input.place, place.id));
        let mut sensors: Vec<_> = inputs
            .map(|input| SensorState::new(site, input, &context.engine.readings(site, input)))
            .collect();
        sensors.sort_by_cached_key(|sensor| sensor.trouble().is_none());

        let own: Vec<_> =
            site.outputs.iter().filter(|output| site.is_within(output.place, place.id)).collect();
        let own_ids: HashSet<_> = own.iter().map(|output| output.id).collect();
        let pumps: HashSet<_> = own.iter().filter_map(|output| output.supply).collect();
        let outputs =
            site.outputs.iter().filter(|output| own_ids.contains(&output.id) || pumps.contains(&output.id));
        let mut outputs: Vec<_> =
            outputs.filter_map(|output| OutputState::of(&controller, output, now)).collect();
        outputs.sort_by_key(|output| (output.fault.is_none(), output.commanded != Some(Commanded::On)));

        let states = site.sequences.iter().zip(SequenceState::all(&controller, now));
        let used =
            states.filter(|(sequence, _)| sequence.steps.iter().any(|step| own_ids.contains(&step.output)));
        let mut sequences: Vec<_> = used.map(|(_, state)| state).collect();
        sequences.sort_by_key(|(state, next)| (state.running.is_none(), next.is_none(), *next));

        let inside = site.places.iter().filter(|inner| inner.parent == Some(place.id));
        let is_cut = sensors.len().max(outputs.len()).max(sequences.len()) > MOST_ROWS;
        Ok(PlaceOverview {
            place: site.path(Some(place.id)),
            kind: place.kind,
            places_inside: Excerpt::of(inside.map(|inner| inner.name.clone()), MOST_ROWS),
            stop: StopState::of(&controller),
            site_alarms: Excerpt::of(AlarmState::all(&controller).rev(), MOST_ROWS),
            sensors: Excerpt::of(sensors, MOST_ROWS),
            outputs: Excerpt::of(outputs, MOST_ROWS),
            sequences: Excerpt::of(sequences.into_iter().map(|(state, _)| state), MOST_ROWS),
            omitted: is_cut.then_some(
                "Long lists are cut, with trouble first. Ask for a place inside, or use search_devices.",
            ),
            reading: ["Lead with any stop, alarm or fault. A null value is unknown, not zero or off."],
        })
    }
}
