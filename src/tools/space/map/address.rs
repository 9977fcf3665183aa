//! Street addresses: the stored one, or else the geocoder's.

use std::time::{Duration, Instant};

use headgate_access::Module;
use headgate_outbound::{Destination, Request};
use headgate_records as records;
use headgate_records::map::{Geometry, Layer, LayerType};
use headgate_site::{Name, Position, is_invisible};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::locate::Spot;
use crate::several::given;
use crate::space::spec;
use crate::thing::Thing;
use crate::{Caller, Class, Context, Failure, ReadTool, ReasonCode, Spec, Tool};

/// What the public Nominatim service allows.
const BETWEEN_LOOK_UPS: Duration = Duration::from_secs(1);

#[derive(Deserialize, JsonSchema)]
pub struct GetAddress {
    pub target_name: Option<String>,
    pub target_id: Option<String>,
    pub lat: Option<f64>,
    pub lng: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Address {
    pub address: String,
    /// The shape that it is stored with, or the geocoder.
    pub source: Name,
    pub from_geocoder: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attribution: Option<String>,
}

impl Tool for GetAddress {
    const SPEC: Spec = spec(
        "get_address",
        "Address",
        Class::Read,
        "The street address of a place, a device or a position: the stored one, or else the owner's geocoder's.",
    )
    .in_module(Module::Map)
    .reaching_outside();
    type Output = Address;
}

impl ReadTool for GetAddress {
    async fn read(self, context: &Context, _: &Caller) -> Result<Address, Failure> {
        let (map, site) = (super::load(context).await?, context.engine.site());
        let (point, name);
        let spot = match (given(self.target_id).or(given(self.target_name)), self.lat.zip(self.lng)) {
            (Some(typed), _) => Spot::find(&Spot::all(&site, &map), &typed)?,
            (None, Some((latitude, longitude))) => {
                point = Geometry::point(Position { latitude, longitude }, site.position)
                    .map_err(super::unusable("That position"))?;
                name = Name::literal("That position");
                Spot { id: Uuid::nil(), name: &name, drawn: Some(&point), address: None, within: None }
            }
            _ => return Err(Failure::invalid("Give target_name, or lat and lng.")),
        };
        let within = spot.within.or_else(|| map.place_around(&site, spot.drawn?));
        let places = site.ancestry(within).map(|place| Spot::of_thing(Thing::Place(place), &map));
        let stored = std::iter::once(spot).chain(places).find_map(|spot| Some((spot.address?, spot.name)));
        if let Some((address, source)) = stored {
            let (address, source) = (address.to_owned(), source.clone());
            return Ok(Address { address, source, from_geocoder: false, attribution: None });
        }
        geocode(context, spot.location(&site, &map)?.position()).await
    }
}

async fn geocode(context: &Context, at: Position) -> Result<Address, Failure> {
    #[derive(Deserialize)]
    struct Answer {
        display_name: String,
        licence: Option<String>,
    }
    static LAST_ASKED: Mutex<Option<Instant>> = Mutex::new(None);

    let layers = context.store.read(records::list::<Layer>).await?.into_iter().map(|row| row.record);
    let mut geocoders = layers.filter(|layer| layer.active && layer.layer_type == LayerType::Nominatim);
    let Some((url, layer)) = geocoders.find_map(|layer| Some((layer.reverse_url(at)?, layer))) else {
        return Err(Failure::failed(
            "No address is stored for it, and the owner has set up no geocoder. The map file takes an `address`.",
        ));
    };
    {
        let mut last = LAST_ASKED.lock();
        if last.is_some_and(|last| last.elapsed() < BETWEEN_LOOK_UPS) {
            return Err(Failure::refused(
                ReasonCode::RateLimited,
                "The geocoder is asked once a second at most.",
            ));
        }
        *last = Some(Instant::now());
    }
    let failed =
        |cause: String| Failure::failed(format!("The geocoder {} gave no address: {cause}.", layer.name));
    let destination = if layer.may_be_private { Destination::Registered } else { Destination::PUBLIC };
    let request = Request::get(url, destination).without_redirects().most_bytes(64 << 10);
    let response = request.send().await.map_err(|error| failed(error.to_string()))?;
    if !response.status.is_success() {
        return Err(failed(format!("it answered {}", response.status)));
    }
    let answer: Answer =
        serde_json::from_slice(&response.body).map_err(|_| failed("it knows none there".into()))?;
    let line = |text: String| format!("{text:.300}").replace(is_invisible, " ");
    Ok(Address {
        address: line(answer.display_name),
        attribution: layer.attribution.or(answer.licence.map(line)),
        source: layer.name,
        from_geocoder: true,
    })
}
