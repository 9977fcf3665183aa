//! What people do with the library's items.

use headgate_records::Stamp;
use headgate_records::knowledge::{self, Filter, Item, Provenance, SourceId, State, Visibility};
use headgate_site::{Name, NameKey};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{line, spec, tags, text};
use crate::record::{changed_meanwhile, not_found};
use crate::{
    Caller, Change, Class, Context, Failure, Page, Preview, ReadTool, Spec, Target, Tool, WriteTool,
};

const MOST_WORDS: usize = 32;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct ListKnowledge {
    /// Only this item: its id, or the start of it.
    pub knowledge_id: Option<String>,
    /// system_generated, user_confirmed or retired. Default: all but the retired.
    #[schemars(with = "Option<String>")]
    pub state: Option<State>,
    #[schemars(with = "Option<String>")]
    pub provenance: Option<Provenance>,
    /// Words, all of which its heading, text or tags must have.
    pub query: Option<String>,
    /// Comma-separated; any of them.
    pub tags: Option<String>,
    /// A source's chunks, instead of the notes.
    #[schemars(with = "Option<String>")]
    pub source_id: Option<SourceId>,
    pub offset: Option<usize>,
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Items {
    pub items: Vec<Item>,
    #[serde(flatten)]
    pub page: Page,
}

impl Tool for ListKnowledge {
    const SPEC: Spec = spec(
        "list_knowledge",
        "List knowledge",
        Class::Read,
        "The shared items and your personal ones, newest first.",
    )
    .for_people_only();
    type Output = Items;
}

impl ReadTool for ListKnowledge {
    async fn read(self, context: &Context, _: &Caller) -> Result<Items, Failure> {
        let Self { knowledge_id, state, provenance, source_id: source, offset, limit, .. } = self;
        let (tags, filter) = (tags(self.tags.as_deref())?, Filter { state, provenance, source });
        let typed = self.query.unwrap_or_default();
        let query: Vec<_> = typed.split_whitespace().take(MOST_WORDS).map(NameKey::new).collect();
        let listed = context.off_thread(move |context| {
            let mut items = match knowledge_id {
                Some(typed) => vec![find(context, &typed)?],
                None => context.read(|db| knowledge::list(db, &context.caller.identity.user, &filter))?,
            };
            items.retain(|item| query.is_empty() || has_every_word(item, &query));
            Ok(items)
        });
        let mut items = listed.await?;
        let is_wanted = |tag: &Name| tags.iter().any(|wanted| wanted.matches(tag));
        items.retain(|item| tags.is_empty() || item.content.tags.iter().any(is_wanted));
        Ok(Items { page: Page::cut(&mut items, offset, limit), items })
    }
}

/// Parts of words count, since a person looks for a note that they know is there.
fn has_every_word(item: &Item, query: &[NameKey]) -> bool {
    let tags = crate::people::listed(&item.content.tags, "");
    let all = NameKey::new(&format!("{} {} {tags}", item.content.heading, item.content.text));
    query.iter().all(|word| all.as_str().contains(word.as_str()))
}

/// Another person's personal item is missing like any other.
fn find(context: &Context, typed: &str) -> Result<Item, Failure> {
    let (reader, start) = (&context.caller.identity.user, typed.trim().to_lowercase());
    context
        .read(|db| knowledge::get(db, reader, &start))?
        .ok_or_else(|| not_found("single item with the id", typed))
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Confirm,
    Retire,
    Restore,
    Delete,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReviewKnowledge {
    /// Its id, or the start of it.
    pub knowledge_id: String,
    pub verdict: Verdict,
    /// A correction, with confirm. So are heading and tags.
    pub content: Option<String>,
    pub heading: Option<String>,
    pub tags: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Review {
    verdict: Verdict,
    old: Item,
    new: Item,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Reviewed {
    pub message: String,
}

impl Tool for ReviewKnowledge {
    const SPEC: Spec = spec(
        "review_knowledge",
        "Review knowledge",
        Class::Record,
        "Confirms, retires, restores or deletes an item. An assistant's note is restored as unconfirmed. \
         A shared one needs edit_settings.",
    )
    .needing(headgate_access::Permission::EditOwnAccount)
    .for_people_only();
    type Output = Reviewed;
}

impl WriteTool for ReviewKnowledge {
    type Change = Review;

    fn propose(self, context: &Context) -> Result<Review, Failure> {
        let (old, verdict) = (find(context, &self.knowledge_id)?, self.verdict);
        let mut new = Item { reviewed: Some(Stamp::now(&context.caller.identity.user)), ..old.clone() };
        new.content.heading = line("heading", self.heading)?.unwrap_or(new.content.heading);
        new.content.text = self.content.as_deref().map(text).transpose()?.unwrap_or(new.content.text);
        if self.tags.is_some() {
            new.content.tags = tags(self.tags.as_deref())?;
        }
        let (is_corrected, has_expired) = (new.content != old.content, old.has_expired(Timestamp::now()));
        if is_corrected && verdict != Verdict::Confirm {
            return Err(Failure::invalid("A correction goes with the verdict confirm."));
        }
        if old.source.is_some() && (is_corrected || verdict == Verdict::Delete) {
            return Err(Failure::invalid(
                "The next sync would undo that. Retire the chunk, or change its source.",
            ));
        }
        new.state = match verdict {
            Verdict::Confirm => State::Confirmed,
            Verdict::Retire | Verdict::Delete => State::Retired,
            Verdict::Restore if old.state == State::Retired => old.provenance.first_state(),
            Verdict::Restore if has_expired => old.state,
            Verdict::Restore => return Err(Failure::invalid("It is neither retired nor expired.")),
        };
        // Whoever confirms or restores an expired item wants it found.
        new.expires = old.expires.filter(|_| !has_expired || new.state == State::Retired);
        Ok(Review { verdict, old, new })
    }
}

impl Review {
    fn sentence(&self) -> String {
        let outcome = match (self.verdict, self.new.state) {
            (Verdict::Delete, _) => "deleted",
            (_, State::Retired) => "retired",
            (_, State::Confirmed) => "confirmed",
            (_, State::Unconfirmed) => "back, and unconfirmed",
        };
        format!("{:?} is {outcome}.", self.new.content.heading)
    }
}

impl Change for Review {
    type Output = Reviewed;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(self.sentence()))
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Reviewed, Failure> {
        let (message, reader) = (self.sentence(), by.clone());
        let written = context.store.write(move |db| {
            let is_unchanged =
                knowledge::get(db, &reader, &self.old.id.to_string())?.as_ref() == Some(&self.old);
            match self.verdict {
                _ if !is_unchanged => {}
                Verdict::Delete => knowledge::delete(db, self.old.id)?,
                _ => knowledge::update(db, &self.new)?,
            }
            Ok(is_unchanged)
        });
        written.await?.then_some(Reviewed { message }).ok_or_else(|| changed_meanwhile("item"))
    }

    fn targets(&self) -> Vec<Target> {
        vec![Target::record(knowledge::TABLE, self.old.id.0)]
    }

    fn steps(&self) -> Vec<(Spec, Vec<Target>)> {
        super::rights_over(self.old.visibility, ReviewKnowledge::SPEC, self.targets())
    }

    fn audit_note(&self) -> Option<String> {
        (self.old.visibility == Visibility::Shared).then(|| self.sentence())
    }
}
