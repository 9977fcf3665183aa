//! Giving, listing and reviewing advice.

use headgate_access::Permission;
use headgate_records::Row;
use headgate_records::advice::{Advice, AdviceId, ScopeType, Severity, Status};
use headgate_records::subject::{Selection, Subject};
use headgate_site::{Name, Site};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Found, page_of};
use crate::record::concern::{About, Concerning, all_shown};
use crate::record::{Edit, Edited, limits};
use crate::several::given;
use crate::thing::{Thing, ThingType};
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, ReasonCode, Spec, Tool, WriteTool};

/// For each user, however many keys they have.
const MOST_PENDING: usize = 200;
const LONGEST_PART: usize = 4000;

impl Concerning for Advice {
    fn subjects(&self) -> &[Subject] {
        self.subject.as_slice()
    }
}

fn optional(argument: &str, typed: Option<String>) -> Result<Option<String>, Failure> {
    given(typed).map(|typed| limits::prose(argument, &typed, LONGEST_PART)).transpose()
}

fn scope_of(thing: Thing) -> ScopeType {
    match thing.r#type() {
        ThingType::Site => ScopeType::Farm,
        ThingType::Zone => ScopeType::Zone,
        ThingType::Facility | ThingType::Bay => ScopeType::Facility,
        _ => ScopeType::Device,
    }
}

/// `scope` only settles which of several things with one name is meant.
fn scoped<'a>(site: &'a Site, scope: Option<ScopeType>, typed: &str) -> Result<Thing<'a>, Failure> {
    let alike = Thing::all_and_functions(site).filter(|thing| Some(scope_of(*thing)) == scope);
    Thing::find(site, "target", typed, alike).or_else(|_| {
        Thing::or_function(site, "target", typed, Thing::find(site, "target", typed, Thing::all(site)))
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct SubmitAdvice {
    advice: String,
    title: Option<String>,
    rationale: Option<String>,
    proposed_action: Option<String>,
    /// A place or device.
    scope_id: Option<String>,
    severity: Option<Severity>,
    #[schemars(skip)]
    scope_type: Option<ScopeType>,
    #[schemars(skip)]
    confidence: Option<f64>,
}

impl Tool for SubmitAdvice {
    const SPEC: Spec = Spec::new(
        "submit_advice",
        "Give advice",
        Drawer::Record,
        Class::Advice,
        "Leaves a recommendation for a person to review. Moves nothing; works when writes are refused.",
    )
    .hiding(&["scope_type", "confidence"])
    .with_hint(
        "confidence is from 0 to 1. It replaces your pending advice that has the same title and scope_id.",
    )
    .working_offline();
    type Output = Edited;
}

impl WriteTool for SubmitAdvice {
    type Change = Edit<Advice>;

    fn propose(self, context: &Context) -> Result<Edit<Advice>, Failure> {
        let (site, identity) = (context.engine.site(), &context.caller.identity);
        let text = limits::prose("advice", &self.advice, LONGEST_PART)?;
        if self.confidence.is_some_and(|confidence| !(0.0..=1.0).contains(&confidence)) {
            return Err(Failure::invalid("confidence is from 0 to 1."));
        }
        let thing = given(self.scope_id).map(|typed| scoped(&site, self.scope_type, &typed)).transpose()?;
        let scope_type = match (thing, self.scope_type.unwrap_or(ScopeType::System)) {
            (Some(thing), _) => scope_of(thing),
            (None, whole @ (ScopeType::System | ScopeType::Farm)) => whole,
            (None, part) => return Err(Failure::invalid(format!("Name the {part} in scope_id."))),
        };
        let own = Selection::default().and("created_by = ?", Some(&identity.user));
        let pending = own.and("body ->> 'status' = ?", Some(Status::Pending));
        if context.read(|db| pending.count::<Advice>(db))? >= MOST_PENDING {
            let message = format!(
                "{MOST_PENDING} pieces of your advice wait for review. A person must see to them first."
            );
            return Err(Failure::refused(ReasonCode::RateLimited, message));
        }
        let advice = Advice {
            title: given(self.title)
                .map_or_else(|| limits::headline(&text), |title| limits::name("title", &title))?,
            advice: text,
            rationale: optional("rationale", self.rationale)?,
            proposed_action: optional("proposed_action", self.proposed_action)?,
            scope_type,
            subject: thing.map(Thing::subject),
            severity: self.severity.unwrap_or(Severity::Info),
            confidence: self.confidence,
            agent: match &identity.key {
                Some(key) => format!("{}/{}", identity.user, key.name),
                None => identity.user.to_string(),
            },
            status: Status::Pending,
            comment: None,
        };
        Ok(Edit::create(advice).with("_reading", ["It waits for a person's review. Nothing has been done."]))
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct ListAdvice {
    pub status: Option<Status>,
    pub scope_id: Option<String>,
    pub limit: Option<usize>,
    #[schemars(skip)]
    pub scope_type: Option<ScopeType>,
    #[schemars(skip)]
    pub agent_id: Option<String>,
    #[schemars(skip)]
    pub severity: Option<Severity>,
    #[schemars(skip)]
    pub offset: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ShownAdvice {
    pub advice_id: AdviceId,
    pub date: String,
    pub title: Name,
    pub advice: String,
    pub rationale: Option<String>,
    pub proposed_action: Option<String>,
    pub scope_type: ScopeType,
    #[serde(flatten)]
    pub about: Option<About>,
    pub severity: Severity,
    pub confidence: Option<f64>,
    pub agent_id: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<AdviceReview>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AdviceReview {
    pub by: Name,
    pub at: String,
    pub comment: Option<String>,
}

impl ShownAdvice {
    fn of(Row { id, created, changed, record, .. }: Row<Advice>, site: &Site) -> Self {
        let review =
            AdviceReview { by: changed.by, at: site.local_time(changed.at), comment: record.comment };
        Self {
            advice_id: id,
            date: site.local_time(created.at),
            title: record.title,
            advice: record.advice,
            rationale: record.rationale,
            proposed_action: record.proposed_action,
            scope_type: record.scope_type,
            about: record.subject.map(|subject| About::of(&subject, site)),
            severity: record.severity,
            confidence: record.confidence,
            agent_id: record.agent,
            status: record.status,
            review: matches!(record.status, Status::Accepted | Status::Rejected).then_some(review),
        }
    }
}

impl Tool for ListAdvice {
    const SPEC: Spec = Spec::new(
        "list_advice",
        "Advice",
        Drawer::Record,
        Class::Read,
        "Earlier advice, and what people decided.",
    )
    .hiding(&["scope_type", "agent_id", "severity", "offset"])
    .working_offline();
    type Output = Found<ShownAdvice>;
}

impl ReadTool for ListAdvice {
    async fn read(self, context: &Context, _: &Caller) -> Result<Self::Output, Failure> {
        let site = context.engine.site();
        let selection = all_shown(context)
            .and("body ->> 'status' = ?", self.status)
            .and("body ->> 'severity' = ?", self.severity)
            .and("body ->> 'agent' = ?", given(self.agent_id));
        let selection = match given(self.scope_id) {
            Some(typed) => selection.about(&scoped(&site, self.scope_type, &typed)?.ids_within(&site)),
            None => selection.and("body ->> 'scope_type' = ?", self.scope_type),
        };
        let range = (self.offset, limits::rows(self.limit, 20, 100));
        let list = move |context: &Context| {
            page_of(context, &selection, None, range, |row| Ok(ShownAdvice::of(row, &site)))
        };
        context.off_thread(list).await
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReviewAdvice {
    pub advice_id: String,
    pub accept: bool,
    pub comment: Option<String>,
}

impl Tool for ReviewAdvice {
    const SPEC: Spec = Spec::new(
        "review_advice",
        "Review advice",
        Drawer::Record,
        Class::Record,
        "Accepts or rejects pending advice. Accepting records the verdict, and carries nothing out.",
    )
    .for_people_only()
    .needing(Permission::EditControllers)
    .working_offline();
    type Output = Edited;
}

impl WriteTool for ReviewAdvice {
    type Change = Edit<Advice>;

    fn propose(self, context: &Context) -> Result<Edit<Advice>, Failure> {
        let row = Advice::shown(context, &self.advice_id)?;
        if row.record.status != Status::Pending {
            return Err(Failure::failed(format!("This advice is already {}.", row.record.status)));
        }
        let status = if self.accept { Status::Accepted } else { Status::Rejected };
        let reviewed = Advice { status, comment: optional("comment", self.comment)?, ..row.record.clone() };
        Ok(Edit::change(row, reviewed).with("verdict", status))
    }
}
