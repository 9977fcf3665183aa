//! Where the map's tiles may come from.

use askama::Template;
use headgate_tools::space::ActivateGisInput;
use serde::Deserialize;
use serde_json::json;

use super::{Words, page};
use crate::web::console::{FormToken, Person, Shown};

#[derive(Deserialize)]
struct Listed {
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
struct Layer {
    layer_id: String,
    name: String,
    active: bool,
    url: String,
}

#[derive(Template)]
#[template(path = "map/layers.html")]
struct Layers {
    t: Words,
    token: FormToken,
    layers: Vec<Layer>,
    may_edit: bool,
}

pub async fn list(person: Person) -> Shown {
    let Listed { layers } = person.ask("list_gis_inputs", json!({})).await?;
    let (t, may_edit) = (Words(person.language()), person.may_call::<ActivateGisInput>());
    Ok(page(&person, t.layers(), &Layers { t, token: person.form_token(), layers, may_edit })?.narrow())
}
