//! Saving a note: an assistant's, which waits to be confirmed, or a person's.

use headgate_access::Module;
use headgate_records::Stamp;
use headgate_records::knowledge::{self, Content, ContentKind, Item, ItemId, Provenance, State, Visibility};
use headgate_records::sources::Source;
use headgate_site::Name;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{line, spec, tags, text};
use crate::record::look_up;
use crate::{Change, Class, Context, Failure, Preview, ReasonCode, Spec, Tool, WriteTool};

/// For each user, so that no count tells of another's personal notes.
const MOST_A_DAY: u32 = 50;
const LONGEST_HOURS: f64 = 100.0 * 365.0 * 24.0;
const LONGEST_URL: usize = 2000;
const HEADING_FROM_TEXT: usize = 60;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct KnowledgeShelve {
    pub content: String,
    /// Comma-separated: the crops, places or topics that it holds for.
    pub tags: String,
    pub heading: Option<String>,
    /// Who says so.
    pub attribution: Option<String>,
    /// The device or place that it is about.
    pub entity_ref: Option<String>,
    pub source_url: Option<String>,
    /// The registered source that you read.
    pub source_ref: Option<String>,
    #[serde(default)]
    pub content_kind: ContentKind,
    /// For what goes stale.
    pub ttl_hours: Option<f64>,
    /// Personal: only this user ever finds it.
    #[serde(default)]
    pub visibility: Visibility,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct AddKnowledge(pub KnowledgeShelve);

#[derive(Serialize, Deserialize)]
pub struct Shelving(pub(super) Item);

#[derive(Debug, Serialize, Deserialize)]
pub struct Shelved {
    /// `created`, or `duplicate` if the same words are there already.
    pub status: String,
    pub knowledge_id: ItemId,
    pub context_state: State,
    pub visibility: Visibility,
    pub message: String,
}

impl Tool for KnowledgeShelve {
    const SPEC: Spec = spec(
        "knowledge_shelve",
        "Shelve knowledge",
        Class::Record,
        "Saves a finding for later questions. It is cited as unconfirmed until a person confirms it.",
    )
    .in_module(Module::Library);
    type Output = Shelved;
}

impl WriteTool for KnowledgeShelve {
    type Change = Shelving;

    fn propose(self, context: &Context) -> Result<Shelving, Failure> {
        super::nodes::check_may_shelve(context, self.visibility)?;
        let item = self.into_item(Provenance::AiCurated, context)?;
        if item.content.tags.is_empty() {
            return Err(Failure::invalid("Give at least one tag."));
        }
        Ok(Shelving(item))
    }
}

impl Tool for AddKnowledge {
    const SPEC: Spec = spec(
        "add_knowledge",
        "Add knowledge",
        Class::Record,
        "Saves what a person knows. It counts as confirmed.",
    )
    .for_people_only();
    type Output = Shelved;
}

impl WriteTool for AddKnowledge {
    type Change = Shelving;

    fn propose(self, context: &Context) -> Result<Shelving, Failure> {
        self.0.into_item(Provenance::UserProvided, context).map(Shelving)
    }
}

impl KnowledgeShelve {
    pub(super) fn into_item(self, provenance: Provenance, context: &Context) -> Result<Item, Failure> {
        let text = text(&self.content)?;
        let first_words = text.lines().next().map(|first| first.chars().take(HEADING_FROM_TEXT).collect());
        let content = Content {
            heading: line("heading", self.heading)?.or(line("heading", first_words)?).unwrap_or_default(),
            text,
            kind: self.content_kind,
            tags: tags(Some(&self.tags))?,
            attribution: line("attribution", self.attribution)?,
            source_url: self.source_url.filter(|url| !url.trim().is_empty()).map(web_address).transpose()?,
            source_name: line("source_ref", self.source_ref)?
                .map(|typed| source_name(context, &typed))
                .transpose()?,
            entity_ref: line("entity_ref", self.entity_ref)?,
        };
        let created = Stamp::now(&context.caller.identity.user);
        let expires =
            self.ttl_hours.filter(|&hours| hours != 0.0).map(|hours| after(created.at, hours)).transpose()?;
        Ok(Item { visibility: self.visibility, expires, ..Item::new(provenance, content, created) })
    }
}

fn source_name(context: &Context, typed: &str) -> Result<Name, Failure> {
    look_up::<Source>(context, typed).map(|row| row.record.name)
}

/// A reviewer will follow it as a link.
fn web_address(typed: String) -> Result<String, Failure> {
    let url = Url::parse(typed.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.map(String::from).filter(|url| url.len() <= LONGEST_URL);
    url.ok_or_else(|| {
        Failure::invalid(format!("source_url is an http or https address, of {LONGEST_URL} bytes at most."))
    })
}

fn after(now: Timestamp, hours: f64) -> Result<Timestamp, Failure> {
    if !(0.0..=LONGEST_HOURS).contains(&hours) {
        return Err(Failure::invalid("ttl_hours is a positive number, of 100 years at most."));
    }
    now.checked_add(SignedDuration::from_secs_f64(hours * 3600.0)).map_err(Failure::invalid)
}

impl Change for Shelving {
    type Output = Shelved;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(format!("Save the note {:?} in the library.", self.0.content.heading)))
    }

    async fn apply(self, context: &Context, _: &Name) -> Result<Shelved, Failure> {
        let item = self.0;
        let saved = context.store.write(move |db| {
            let is_assistants = item.provenance == Provenance::AiCurated;
            let is_enough = |old: &Item| is_assistants || old.state == State::Confirmed;
            if let Some(old) = knowledge::same_note(db, &item)?.filter(is_enough) {
                return Ok(Some(("duplicate", old)));
            }
            let day_ago = item.created.at - SignedDuration::from_hours(24);
            if is_assistants && knowledge::shelved_since(db, &item.created.by, day_ago)? >= MOST_A_DAY {
                return Ok(None);
            }
            knowledge::insert(db, &item).map(|()| Some(("created", item)))
        });
        let (status, item) = saved.await?.ok_or_else(|| {
            Failure::failed(format!("A user's assistants may shelve {MOST_A_DAY} notes in 24 hours."))
                .because(ReasonCode::RateLimited)
                .with("status", "quota_exceeded")
        })?;
        let message = match item.state {
            State::Unconfirmed => "It is in the library, unconfirmed until a person confirms it.",
            State::Confirmed => "It is in the library.",
            State::Retired => "A person has retired this very note, so it stays out of searches.",
        };
        Ok(Shelved {
            status: status.into(),
            knowledge_id: item.id,
            context_state: item.state,
            visibility: item.visibility,
            message: message.into(),
        })
    }

    fn audit_note(&self) -> Option<String> {
        (self.0.visibility == Visibility::Shared).then(|| format!("Shared {:?}.", self.0.content.heading))
    }
}
