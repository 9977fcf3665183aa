//! Which model answers.

use std::fmt;

use headgate_outbound::model::{Endpoint, Provider};
use headgate_records::Row;
use headgate_records::assistant::{Agent, Duty, Entry, Setup};
use headgate_site::NameKey;

/// Each family, and the id that is used unless a model of that family is registered.
const CLAUDE: [(&str, &str); 3] =
    [("sonnet", "claude-sonnet-5-5"), ("opus", "claude-opus-5-5"), ("haiku", "claude-haiku-5-5")];

/// A name that was a model's when it was resolved. It is looked up again for each question.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelChoice(pub(crate) String);

impl fmt::Display for ModelChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[derive(Clone)]
pub(crate) struct Model {
    pub name: String,
    pub agent: Agent,
    pub endpoint: Endpoint,
}

impl Model {
    fn of((agent, entry): (&Row<Agent>, &Entry)) -> Self {
        Self {
            name: agent.record.name.to_string(),
            agent: agent.record.clone(),
            endpoint: entry.endpoint.clone(),
        }
    }

    pub fn usual(setup: &Setup) -> Option<Self> {
        setup.default_agent().map(Self::of)
    }

    pub fn for_background(setup: &Setup) -> Option<Self> {
        let synthesizer = setup.active().find(|(agent, _)| agent.record.pipeline_role == Duty::Synthesizer);
        synthesizer.or_else(|| setup.default_agent()).map(Self::of)
    }

    pub fn called(setup: &Setup, word: &str) -> Option<Self> {
        let all: Vec<_> = setup.default_agent().into_iter().chain(setup.active()).map(Self::of).collect();
        let (key, word) = (NameKey::new(word), word.trim().to_lowercase());
        let by_name = all.iter().find(|model| *model.agent.name.key() == key);
        if let Some(model) =
            by_name.or_else(|| all.iter().find(|model| model.endpoint.model.to_lowercase() == word))
        {
            return Some(model.clone());
        }
        let word = if word == "claude" { "sonnet" } else { word.as_str() };
        let (family, id) = CLAUDE.into_iter().find(|(family, id)| word == *family || word == *id)?;
        let mut claudes = all.iter().filter(|model| model.is_claude());
        match claudes.clone().find(|model| word == family && model.endpoint.model.contains(family)) {
            Some(registered) => Some(registered.clone()),
            None => Some(claudes.next()?.sibling(id)),
        }
    }

    /// The administrator's choice; or else Opus, at the address and with the key that have just been tried.
    pub fn fallback(&self, setup: &Setup) -> Option<Self> {
        let opus = || {
            (self.is_claude() && !self.endpoint.model.contains(CLAUDE[1].0))
                .then(|| self.sibling(CLAUDE[1].1))
        };
        let fallback = setup.active_agent(setup.settings.fallback_agent).map(Self::of).or_else(opus);
        fallback.filter(|fallback| fallback.endpoint != self.endpoint)
    }

    pub fn choice(&self) -> ModelChoice {
        ModelChoice(self.name.clone())
    }

    fn is_claude(&self) -> bool {
        self.endpoint.provider == Provider::Anthropic && self.endpoint.model.starts_with("claude-")
    }

    fn sibling(&self, id: &str) -> Self {
        let endpoint = Endpoint { model: id.to_owned(), ..self.endpoint.clone() };
        Self { name: id.to_owned(), agent: self.agent.clone(), endpoint }
    }
}
