//! Map layers: where tiles come from, and the geocoder.

use headgate_site::{Name, Position};
use headgate_store::column::word_enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::MapError;
use crate::{Record, record_id};

const LONGEST_URL: usize = 1000;

record_id!(LayerId);

word_enum!(#[derive(JsonSchema)] LayerType, "a layer type" {
    Osm = "gis_osm",
    VWorld = "gis_vworld",
    OpenWeather = "gis_openweather",
    Xyz = "gis_xyz",
    Nominatim = "gis_nominatim",
});

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    pub name: Name,
    pub layer_type: LayerType,
    pub active: bool,
    /// `{key}` in it stands for the key.
    pub url: String,
    /// Whether an administrator typed the address, so that it may be on the site's own network.
    pub may_be_private: bool,
    pub attribution: Option<String>,
    pub api_key: Option<String>,
}

impl Record for Layer {
    type Id = LayerId;
    const KIND: &'static str = "layer";
    const SECRET_FIELDS: &'static [&'static str] = &["api_key"];

    fn label(&self) -> String {
        self.name.to_string()
    }
}

impl LayerType {
    /// The provider's address and credit.
    pub fn preset(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Osm => {
                Some(("https://tile.openstreetmap.org/{z}/{x}/{y}.png", "© OpenStreetMap contributors"))
            }
            Self::VWorld => {
                Some(("https://api.vworld.kr/req/wmts/1.0.0/{key}/Base/{z}/{y}/{x}.png", "VWorld"))
            }
            Self::OpenWeather => Some((
                "https://tile.openweathermap.org/map/precipitation_new/{z}/{x}/{y}.png?appid={key}",
                "OpenWeather",
            )),
            Self::Xyz | Self::Nominatim => None,
        }
    }
}

impl Layer {
    pub fn origin(&self) -> Option<url::Origin> {
        Url::parse(&self.url).ok().map(|url| url.origin())
    }

    /// No message repeats the address, which may hold a key.
    pub fn check(&self) -> Result<(), MapError> {
        let refuse = |cause: &str| Err(MapError(cause.to_owned()));
        let url = Url::parse(&self.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let Some(url) = url.filter(|_| self.url.len() <= LONGEST_URL) else {
            return refuse("This layer needs params.url: an http or https address of up to 1000 characters.");
        };
        let is_secret =
            |name: &str| ["key", "token", "appid", "secret"].iter().any(|word| name.contains(word));
        if url.authority().contains('@')
            || url.query_pairs().any(|(name, value)| is_secret(&name.to_lowercase()) && value != "{key}")
        {
            return refuse(
                "The url is shown to everyone. Write {key} in it, and give the key as params.api_key.",
            );
        }
        if self.layer_type != LayerType::Nominatim
            && !["{z}", "{x}", "{y}"].iter().all(|part| self.url.contains(part))
        {
            return refuse("A url for tiles needs {z}, {x} and {y}.");
        }
        if self.active && self.url.contains("{key}") && self.api_key.is_none() {
            return refuse("This layer needs params.api_key before it can be active.");
        }
        Ok(())
    }

    /// Nominatim's reverse look-up.
    pub fn reverse_url(&self, at: Position) -> Option<Url> {
        let key: String =
            url::form_urlencoded::byte_serialize(self.api_key.as_deref().unwrap_or("").as_bytes()).collect();
        let mut url = Url::parse(&self.url.replace("{key}", &key)).ok()?;
        if !url.path().contains("reverse") {
            url.path_segments_mut().ok()?.pop_if_empty().push("reverse");
        }
        let (lat, lon) = (at.latitude.to_string(), at.longitude.to_string());
        url.query_pairs_mut().extend_pairs([("format", "json"), ("lat", &lat), ("lon", &lon)]);
        Some(url)
    }
}
