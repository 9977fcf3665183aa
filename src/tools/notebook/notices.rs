//! The notice board.

use headgate_access::{Module, Role};
use headgate_records::Row;
use headgate_records::notes::{Notice, NoticeId};
use headgate_records::subject::Selection;
use headgate_site::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Found, page_of};
use crate::record::{Edit, Edited, limits, look_up};
use crate::several::given;
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, ReasonCode, Spec, Tool, WriteTool};

const MOST_NOTICES: usize = 1000;
const LONGEST_BODY: usize = 4000;

#[derive(Deserialize, JsonSchema)]
pub struct ListNotices {
    limit: Option<usize>,
    #[schemars(skip)]
    offset: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct ShownNotice {
    notice_id: NoticeId,
    date: String,
    #[serde(flatten)]
    notice: Notice,
}

impl Tool for ListNotices {
    const SPEC: Spec =
        Spec::new("list_notices", "Notices", Drawer::Record, Class::Read, "The staff's notice board.")
            .hiding(&["offset"])
            .working_offline();
    type Output = Found<ShownNotice>;
}

impl ReadTool for ListNotices {
    async fn read(self, context: &Context, _: &Caller) -> Result<Self::Output, Failure> {
        let (site, range) = (context.engine.site(), (self.offset, limits::rows(self.limit, 10, 100)));
        let show = move |row: Row<Notice>| {
            Ok(ShownNotice { notice_id: row.id, date: site.local_time(row.created.at), notice: row.record })
        };
        let first = Some("body ->> 'pinned'");
        context.off_thread(move |context| page_of(context, &Selection::default(), first, range, show)).await
    }
}

fn is_administrator(context: &Context) -> bool {
    context.caller.identity.role == Role::Admin
}

fn pinning(context: &Context, was: bool, asked: Option<bool>) -> Result<bool, Failure> {
    if asked.is_some_and(|asked| asked != was) && !is_administrator(context) {
        return Err(Failure::refused(
            ReasonCode::InsufficientRole,
            "Only an administrator pins or unpins a notice.",
        ));
    }
    Ok(asked.unwrap_or(was))
}

fn own_notice(context: &Context, typed: &str) -> Result<Row<Notice>, Failure> {
    let row = look_up::<Notice>(context, typed)?;
    let author: &Name = &row.record.author;
    if !author.matches(&context.caller.identity.user) && !is_administrator(context) {
        let message = format!("Only {author}, who wrote it, or an administrator can change this notice.");
        return Err(Failure::refused(ReasonCode::NotAuthor, message));
    }
    Ok(row)
}

const fn spec(name: &'static str, title: &'static str, description: &'static str) -> Spec {
    Spec::new(name, title, Drawer::Record, Class::Approval, description).working_offline()
}

#[derive(Deserialize, JsonSchema)]
pub struct CreateNotice {
    title: String,
    body: String,
    pinned: Option<bool>,
}

impl Tool for CreateNotice {
    const SPEC: Spec = spec("create_notice", "Post a notice", "Posts on the notice board.");
    type Output = Edited;
}

impl WriteTool for CreateNotice {
    type Change = Edit<Notice>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        limits::check_room::<Notice>(context, MOST_NOTICES)?;
        let notice = Notice {
            title: limits::name("title", &self.title)?,
            body: limits::prose("body", &self.body, LONGEST_BODY)?,
            pinned: pinning(context, false, self.pinned)?,
            author: context.caller.identity.user.clone(),
        };
        Ok(Edit::create(notice))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ModifyNotice {
    notice_id: String,
    title: Option<String>,
    body: Option<String>,
    pinned: Option<bool>,
}

impl Tool for ModifyNotice {
    const SPEC: Spec = spec(
        "modify_notice",
        "Change a notice",
        "Changes a notice. For its author or an administrator, who alone pins.",
    )
    .in_module(Module::Library);
    type Output = Edited;
}

impl WriteTool for ModifyNotice {
    type Change = Edit<Notice>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let row = own_notice(context, &self.notice_id)?;
        let old = row.record.clone();
        let notice = Notice {
            title: given(self.title).map_or(Ok(old.title), |title| limits::name("title", &title))?,
            body: given(self.body).map_or(Ok(old.body), |body| limits::prose("body", &body, LONGEST_BODY))?,
            pinned: pinning(context, old.pinned, self.pinned)?,
            author: old.author,
        };
        Ok(Edit::change(row, notice))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct DeleteNotice {
    notice_id: String,
}

impl Tool for DeleteNotice {
    const SPEC: Spec =
        spec("delete_notice", "Delete a notice", "Deletes a notice. For its author or an administrator.")
            .in_module(Module::Library);
    type Output = Edited;
}

impl WriteTool for DeleteNotice {
    type Change = Edit<Notice>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        Ok(Edit::delete(own_notice(context, &self.notice_id)?))
    }
}
