//! Where the library's outside material comes from.

use askama::Template;
use axum::response::Redirect;
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use headgate_records::sources::document::LARGEST_FILE;
use headgate_records::sources::presets::Preset;
use headgate_records::sources::table::Decimal;
use headgate_site::Name;
use headgate_tools::sources::{AddSource, ListSources, SourceType, Standing, SyncSource};
use serde::Deserialize;

use super::{Parts, knowledge};
use crate::web::console::upload::Uploaded;
use crate::web::console::{FormToken, Formats, Person, Shown, words};

const PATH: &str = "/ai/library/sources";

words! {
    sources = "Sources", "소스";
    none = "None yet. A source brings a handbook, a web page or a service's data to assistants.", "아직 없습니다. 소스를 추가하면 AI가 설명서, 웹 페이지, 서비스 데이터를 참고합니다.";
    synced = "Synced", "동기화됨";
    failed = "Sync failed", "동기화 실패";
    not_synced = "Not synced yet", "동기화 전";
    live = "Asked live", "실시간 조회";
    inactive = "Inactive", "비활성";
    passages(count) = "Passages: {count}", "구절 {count}개";
    sync = "Sync now", "지금 동기화";
    remove = "Remove", "삭제";
    really_remove(name) = "Remove {name}, and all that came from it?", "{name} 소스와 여기서 가져온 내용을 모두 삭제할까요?";
    document = "Document", "문서";
    web_page = "Web page", "웹 페이지";
    service = "Data service", "데이터 서비스";
    table = "Table", "표";
    readings = "Summary of readings", "측정값 요약";
    add = "Add a source", "소스 추가";
    about_adding = "A source with the same name is replaced.", "이름이 같은 소스가 있으면 바꿔 넣습니다.";
    upload = "Upload a file", "파일 올리기";
    name = "Name", "이름";
    file = "File", "파일";
    file_hint = "PDF, text, Markdown, HTML or CSV, up to 10 MiB.", "PDF, 텍스트, Markdown, HTML, CSV. 10MiB까지.";
    encoding = "Encoding, unless it is UTF-8", "인코딩 (UTF-8이 아닌 경우)";
    decimal = "A table's decimal sign", "표의 소수점";
    detect = "Tell from the numbers", "숫자를 보고 판단";
    address = "Address", "주소";
    preset = "A known service", "알려진 서비스";
    own = "None: my own address", "없음 (주소 직접 입력)";
    service_hint = "It may have slots for the query and the key.", "질의와 키가 들어갈 자리를 둘 수 있습니다.";
    key = "Its key, if it needs one", "키 (필요한 경우)";
    key_header = "Send the key in this header", "키를 보낼 헤더";
    private = "It is on a private network", "사설망에 있는 주소입니다";
    authority = "Cite it as an outside authority", "외부 기관의 자료로 인용";
    days = "Days to sum up", "요약할 일수";
    tags = "Tags", "태그";
    attribution = "Credit to go with every result", "결과마다 붙일 출처 표시";
    save = "Add", "추가";
    added = "Added", "추가했습니다";
}

#[derive(Template)]
#[template(path = "ai/sources.html")]
struct SourcesPage {
    t: Words,
    f: Formats,
    token: FormToken,
    parts: Option<Parts>,
    sources: Vec<Standing>,
    may_sync: bool,
    may_add: bool,
}

impl SourcesPage {
    fn state(&self, source: &Standing) -> (&'static str, String) {
        match source.sync_state.as_str() {
            "synced" => ("good", self.t.synced()),
            "failed" => ("bad", self.t.failed()),
            "live" => ("active", self.t.live()),
            "inactive" => ("idle", self.t.inactive()),
            _ => ("idle", self.t.not_synced()),
        }
    }

    fn byline(&self, source: &Standing) -> String {
        let kind = match source.kind.as_str() {
            "web_page" => self.t.web_page(),
            "rest_api" => self.t.service(),
            "reference_table" => self.t.table(),
            "internal_query" => self.t.readings(),
            _ => self.t.document(),
        };
        let synced = source.synced_at.iter().map(|at| self.f.when_local(at));
        let credit = Some(source.attribution.clone()).filter(|credit| credit != source.name.as_str());
        [kind].into_iter().chain(synced).chain(credit).collect::<Vec<_>>().join(" · ")
    }

    fn services(&self) -> Vec<Preset> {
        Preset::ALL.iter().copied().filter(|preset| *preset != Preset::Ecocrop).collect()
    }
}

pub async fn show(person: Person) -> Shown {
    let may_add = person.may_call::<AddSource>();
    let content = SourcesPage {
        t: Words(person.language()),
        f: person.formats(),
        token: person.form_token(),
        parts: knowledge::parts(&person, "ai/library/sources"),
        sources: person.call(&ListSources {}).await?.sources,
        may_sync: person.may_call::<SyncSource>(),
        may_add,
    };
    super::page(&person, super::Words::knowledge, &content)
}

/// A file. The other kinds need no handler of their own.
#[derive(Deserialize)]
pub struct Described {
    name: Name,
    #[serde(default)]
    encoding: String,
    #[serde(default)]
    decimal: String,
    tags: Option<String>,
    attribution: Option<String>,
    #[serde(default)]
    authority: bool,
}

pub async fn add(Uploaded(person, form, file): Uploaded<Described, LARGEST_FILE>) -> Shown<Redirect> {
    person.require::<AddSource>()?;
    person.require_recent(PATH)?;
    let source = serde_json::json!({
        "name": form.name,
        "kind": SourceType::of_file(file.name.as_ref())?,
        "data": STANDARD.encode(&file.bytes),
        "encoding": Some(form.encoding.trim()).filter(|encoding| !encoding.is_empty()),
        "decimal": form.decimal.parse::<Decimal>().ok(),
        "tags": form.tags,
        "attribution": form.attribution,
        "authority": form.authority,
    });
    person.ask::<Standing>(<AddSource as headgate_tools::Tool>::SPEC.name, source).await?;
    Ok(person.visit.redirect(PATH))
}
