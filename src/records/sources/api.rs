//! A service that answers GET requests with JSON or XML.

use std::collections::BTreeMap;

use headgate_site::Position;
use serde::{Deserialize, Serialize};

use super::address::KEY_SLOT;
use super::fetch::off_thread;
use super::presets::Preset;
use super::{Address, Answer, Credentials, SourceError, answer, document};
use crate::knowledge::chunks::{self, Chunk};

const LARGEST_ANSWER: usize = 4 << 20;
/// Of each operation. The rest can still be asked for.
const MOST_SYNCED_ROWS: usize = 500;

pub type Values = BTreeMap<String, String>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Api {
    pub preset: Option<Preset>,
    /// Without a preset, the one operation. With one, another server that offers it.
    pub url: Option<Address>,
    /// A JSON pointer to the rows, where the first list is not the one.
    pub rows: Option<String>,
    /// For the slots. Those in a path come from here alone.
    pub values: Values,
    /// The operations whose answers go into the library.
    pub synced: Vec<String>,
}

pub struct Operation {
    pub name: &'static str,
    pub about: &'static str,
    pub address: Address,
}

impl Operation {
    /// The slots that a caller may fill.
    pub fn parameters(&self) -> Vec<String> {
        self.address.query_slots().into_iter().filter(|slot| slot != KEY_SLOT).collect()
    }

    /// The slots that are set when the source is.
    pub fn settings(&self) -> impl Iterator<Item = &str> {
        self.address.path_slots().filter(|slot| *slot != KEY_SLOT)
    }
}

impl Api {
    pub fn operations(&self, credentials: &Credentials) -> Vec<Operation> {
        match (self.preset, &self.url) {
            (Some(preset), server) => {
                let moved = |operation: Operation| match server {
                    Some(server) => Operation { address: operation.address.at(server), ..operation },
                    None => operation,
                };
                preset.operations(credentials.key.is_some()).into_iter().map(moved).collect()
            }
            (None, url) => {
                url.iter().map(|url| Operation { name: "get", about: "", address: url.clone() }).collect()
            }
        }
    }

    fn operation(&self, credentials: &Credentials, name: &str) -> Result<Operation, SourceError> {
        let operations = self.operations(credentials);
        let names = operations.iter().map(|operation| operation.name).collect::<Vec<_>>().join(", ");
        let found = operations.into_iter().find(|operation| operation.name.eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| SourceError(format!("it has no such operation; choose from {names}")))
    }

    /// Whether a sync has all that it needs.
    pub fn check(&self, credentials: &Credentials) -> Result<(), SourceError> {
        credentials.check()?;
        if credentials.key.is_none() && self.preset.is_some_and(Preset::needs_key) {
            return Err(SourceError::new("this service needs a key"));
        }
        // Its portal shows each key twice, and the encoded one would be encoded again.
        if self.preset == Some(Preset::Rda) && credentials.key.as_ref().is_some_and(|key| key.contains('%')) {
            return Err(SourceError::new("this is the Encoding form of the key; give its Decoding form"));
        }
        let mut values = self.values.clone();
        values.extend(credentials.key.clone().map(|key| (KEY_SLOT.to_owned(), key)));
        self.synced
            .iter()
            .try_for_each(|name| self.operation(credentials, name)?.address.fill(&values).map(drop))
    }

    /// `given` fills query slots only. `{latitude}` and `{longitude}` are the site's unless set.
    pub async fn ask(
        &self,
        credentials: &Credentials,
        operation: &str,
        given: Values,
        position: Option<Position>,
    ) -> Result<Answer, SourceError> {
        let operation = self.operation(credentials, operation)?;
        let mut parameters = operation.parameters();
        parameters.retain(|name| !operation.settings().any(|setting| setting == name));
        if let Some(name) = given.keys().find(|name| !parameters.contains(name)) {
            let name: String = name.chars().take(64).collect();
            return Err(SourceError(format!(
                "{name:?} cannot be set; the parameters are [{}]",
                parameters.join(", ")
            )));
        }
        // To about a kilometre, which is finer than any forecast.
        let here =
            position.into_iter().flat_map(|at| [("latitude", at.latitude), ("longitude", at.longitude)]);
        let here = here.map(|(name, degrees)| (name.to_owned(), format!("{degrees:.2}")));
        let values = here.chain(self.values.clone()).chain(given).collect();
        let fetched = credentials.get(&operation.address, values, LARGEST_ANSWER).await?;
        let (api, credentials) = (self.clone(), credentials.clone());
        off_thread(move || {
            let text = document::decode(&fetched.body, fetched.charset())?;
            let answer = answer::read(&text, api.rows.as_deref(), &credentials)?;
            match api.preset {
                Some(preset) => preset.interpret(answer),
                None => Ok(answer),
            }
        })
        .await
    }

    pub async fn chunks(
        &self,
        credentials: &Credentials,
        position: Option<Position>,
    ) -> Result<Vec<Chunk>, SourceError> {
        let mut all = Vec::new();
        for name in &self.synced {
            let answer = self.ask(credentials, name, Values::new(), position).await?;
            let heading = match answer.rows.len() {
                total if total > MOST_SYNCED_ROWS => {
                    format!("{name}, the first {MOST_SYNCED_ROWS} rows of {total}")
                }
                _ => name.clone(),
            };
            all.extend(chunks::of_text(&heading, &answer.lines().take(MOST_SYNCED_ROWS).collect::<String>()));
        }
        document::within_limits(all)
    }
}
