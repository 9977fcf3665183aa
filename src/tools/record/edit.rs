//! Creating, changing and deleting a record of any kind. A tool's `propose` makes an [`Edit`].

use headgate_records::{self as records, Record, Row, Stamp};
use headgate_site::{Name, NameKey};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use crate::{Change, Context, Failure, Object, Preview, ReasonCode, Target};

#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Edit<R: Record> {
    pub id: R::Id,
    step: Step<R>,
    inert: bool,
    /// The record that holds it, such as a widget's tab.
    holder: Option<Uuid>,
    /// For the preview.
    effects: Vec<String>,
    /// Further keys for the result.
    details: Object,
    audit_note: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Step<R> {
    Create { new: R },
    Change { version: u32, old: R, new: R },
    Delete { version: u32, old: R },
}

#[derive(Debug, Serialize)]
pub struct Edited {
    /// `created`, `modified` or `deleted`.
    pub status: &'static str,
    pub name: String,
    /// The id, under a key such as `note_id`, and what [`Edit::with`] added.
    #[serde(flatten)]
    pub details: Object,
}

/// A name that a change would take, and that only one record of its kind may have.
#[derive(PartialEq)]
pub struct Claim {
    pub(crate) noun: String,
    key: NameKey,
}

impl<R: Record> Edit<R> {
    pub fn create(new: R) -> Self {
        Self::of(Uuid::new_v4().into(), Step::Create { new })
    }

    pub fn change(old: Row<R>, new: R) -> Self {
        Self::of(old.id, Step::Change { version: old.version, old: old.record, new })
    }

    pub fn delete(old: Row<R>) -> Self {
        Self::of(old.id, Step::Delete { version: old.version, old: old.record })
    }

    fn of(id: R::Id, step: Step<R>) -> Self {
        Self {
            id,
            step,
            inert: false,
            holder: None,
            effects: Vec::new(),
            details: Object::new(),
            audit_note: None,
        }
    }

    /// For a tool of the `Config` class: it cannot alter what equipment does, so it needs no approval.
    pub fn inert(self) -> Self {
        Self { inert: true, ..self }
    }

    /// It is void once that record has changed or gone.
    pub fn held_by(self, holder: impl Into<Uuid>) -> Self {
        Self { holder: Some(holder.into()), ..self }
    }

    /// Adds a line to the preview.
    pub fn noting(mut self, effect: impl Into<String>) -> Self {
        self.effects.push(effect.into());
        self
    }

    /// For a tool whose arguments are kept out of the audit.
    pub fn audited_as(self, note: String) -> Self {
        Self { audit_note: Some(note), ..self }
    }

    /// Adds a key to the result.
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.details.insert(key.to_owned(), serde_json::to_value(value).unwrap_or_default());
        self
    }

    fn old_and_new(&self) -> (Option<&R>, Option<&R>) {
        match &self.step {
            Step::Create { new } => (None, Some(new)),
            Step::Change { old, new, .. } => (Some(old), Some(new)),
            Step::Delete { old, .. } => (Some(old), None),
        }
    }
}

impl<R: Record> Change for Edit<R> {
    type Output = Edited;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        let (verb, record) = match &self.step {
            Step::Create { new } => ("Create", new),
            Step::Change { old, .. } => ("Change", old),
            Step::Delete { old, .. } => ("Delete", old),
        };
        let mut effects = self.effects.clone();
        if let (old, Some(new)) = self.old_and_new() {
            effects.extend(differences::<R>(&serde_json::to_value(old)?, &serde_json::to_value(new)?));
        }
        Ok(Preview { effects, ..Preview::of(format!("{verb} the {} {:?}", noun::<R>(), record.label())) })
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Edited, Failure> {
        let (claim, label) = (self.claim(), self.old_and_new().1.map(R::label).unwrap_or_default());
        let (Self { id, step, details, .. }, stamp) = (self, Stamp::now(by));
        let written = context.store.write(move |db| {
            // Two requests that each found the name free may both have been approved.
            if let Some(Claim { noun, key }) = claim
                && records::is_taken::<R>(db, &key)?
            {
                let message = format!("There is already a {noun} {label:?}. It was made meanwhile.");
                return Ok(Err(Failure::refused(ReasonCode::TargetChanged, message)));
            }
            let done = match step {
                Step::Create { new } => {
                    records::create(db, id, &new, &stamp)?;
                    Some(("created", new.label()))
                }
                Step::Change { version, new, .. } => {
                    records::change(db, id, version, &new, &stamp)?.then(|| ("modified", new.label()))
                }
                Step::Delete { version, old } => {
                    records::delete::<R>(db, id, version)?.then(|| ("deleted", old.label()))
                }
            };
            Ok(done.ok_or_else(|| changed_meanwhile(&noun::<R>())))
        });
        let (status, name) = written.await??;
        let id = (format!("{}_id", R::KIND), Value::from(id.to_string()));
        Ok(Edited { status, name, details: [id].into_iter().chain(details).collect() })
    }

    fn targets(&self) -> Vec<Target> {
        let (old, new) = self.old_and_new();
        let places = old.into_iter().chain(new).flat_map(R::places).map(Target::Place);
        let rows = std::iter::once::<Uuid>(self.id.into()).chain(self.holder);
        places.chain(rows.map(|id| Target::record(records::TABLE, id))).collect()
    }

    fn claim(&self) -> Option<Claim> {
        let (old, new) = self.old_and_new();
        let key = new?.unique_key().filter(|key| old.and_then(R::unique_key).as_ref() != Some(key))?;
        Some(Claim { noun: noun::<R>(), key })
    }

    fn is_inert(&self) -> bool {
        self.inert
    }

    fn audit_note(&self) -> Option<String> {
        self.audit_note.clone()
    }
}

/// A line for each field that differs, in full, since a person approves exactly this.
fn differences<R: Record>(old: &Value, new: &Value) -> Vec<String> {
    let fields = |value: &Value| value.as_object().into_iter().flat_map(Object::keys).cloned().collect();
    let (mut names, dropped): (Vec<String>, Vec<String>) = (fields(new), fields(old));
    names.extend(dropped.into_iter().filter(|name| new.get(name).is_none()));
    let lines =
        names.iter().filter(|name| old[name] != new[name]).map(|name| match (&old[name], &new[name]) {
            _ if R::SECRET_FIELDS.contains(&name.as_str()) => format!("{name}: (secret)"),
            (Value::Null, new) => format!("{name}: {new}"),
            (old, new) => format!("{name}: {old} becomes {new}"),
        });
    lines.collect()
}

fn noun<R: Record>() -> String {
    R::KIND.replace('_', " ")
}

/// By its id, or else by its label. It blocks, as [`Context::read`] does.
pub fn look_up<R: Record>(context: &Context, typed: &str) -> Result<Row<R>, Failure> {
    look_up_among(context, typed, |_| true)
}

/// As if only the records that `counts` accepts were there.
pub(super) fn look_up_among<R: Record>(
    context: &Context,
    typed: &str,
    counts: impl Fn(&R) -> bool,
) -> Result<Row<R>, Failure> {
    if let Ok(id) = typed.trim().parse::<Uuid>() {
        let row = context.read(|db| records::get::<R>(db, id.into()))?;
        return row.filter(|row| counts(&row.record)).ok_or_else(|| not_found(&noun::<R>(), typed));
    }
    let (mut rows, wanted) = (context.read(records::list::<R>)?, NameKey::new(typed));
    rows.retain(|row| NameKey::new(&row.record.label()) == wanted && counts(&row.record));
    if rows.len() > 1 {
        let message = format!("More than one {} has that name. Give its id.", noun::<R>());
        let ids: Vec<_> = rows.iter().rev().take(10).map(|row| row.id).collect();
        return Err(Failure::refused(ReasonCode::AmbiguousTarget, message).with("candidates", ids));
    }
    rows.pop().ok_or_else(|| not_found(&noun::<R>(), typed))
}

pub fn not_found(noun: &str, typed: &str) -> Failure {
    let typed: String = typed.chars().take(100).collect();
    Failure::failed(format!("There is no {noun} {typed:?}.")).because(ReasonCode::TargetNotFound)
}

pub fn changed_meanwhile(noun: &str) -> Failure {
    let message = format!("The {noun} was changed or deleted meanwhile. Read it again.");
    Failure::refused(ReasonCode::TargetChanged, message)
}
