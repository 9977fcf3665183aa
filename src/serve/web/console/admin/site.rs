//! The site's own settings, and its buses.

use askama::Template;
use axum::response::Redirect;
use headgate_tools::Object;
use headgate_tools::people::{GetSiteOptions, SetSiteOptions, SiteOptions, listed};
use serde::Deserialize;
use serde_json::Value;

use crate::web::console::visit::LocalPath;
use crate::web::console::{FormToken, Person, Posted, Shown, words};

words! {
    settings = "Settings", "설정";
    name = "The site's name", "현장 이름";
    zone = "Time zone", "시간대";
    zone_hint = "Every schedule follows it.", "모든 일정이 이 시간대를 따릅니다.";
    latitude = "Latitude", "위도";
    north = "Degrees north. For sunrise and the weather.", "북위(도). 일출과 날씨 계산에 씁니다.";
    longitude = "Longitude", "경도";
    east = "Degrees east; west is negative.", "동경(도). 서경은 음수로 적습니다.";
    public_url = "Public address", "공개 주소";
    public_hint = "The start of every link. Empty for the relay's, or this machine's.", "모든 링크의 앞부분입니다. 비워 두면 릴레이나 이 기기의 주소를 씁니다.";
    audit_days = "Days of audit to keep", "감사 기록 보관 일수";
    history_mb = "Disk for sensor history, in MB", "센서 이력에 쓸 디스크 (MB)";
    save = "Save", "저장";
    go_on = "Save and go on", "저장하고 다음으로";
    saved = "Saved", "저장했습니다";
    guide = "Open the set-up guide", "설정 안내 열기";
    buses = "Buses", "버스";
    about_buses = "A Modbus or MQTT device needs a bus. Relays on the Pi's own pins need none.",
        "Modbus나 MQTT 장치에는 버스가 필요합니다. Pi의 핀에 직접 연결한 릴레이에는 필요 없습니다.";
    none = "None yet.", "아직 없습니다.";
    add_serial = "Add an RS-485 line", "RS-485 회선 추가";
    add_tcp = "Add a Modbus TCP device", "Modbus TCP 장치 추가";
    add_mqtt = "Add an MQTT broker", "MQTT 브로커 추가";
    bus_name = "Name", "이름";
    port = "Serial port", "직렬 포트";
    baud = "Baud rate", "통신 속도 (baud)";
    parity = "Parity", "패리티";
    no_parity = "None", "없음";
    even = "Even", "짝수";
    odd = "Odd", "홀수";
    address = "Address", "주소";
    username = "User name", "사용자 이름";
    password = "Password", "비밀번호";
    add = "Add the bus", "버스 추가";
    added = "Added", "추가했습니다";
    file = "The site file", "현장 파일";
    about_file = "One text file describes every place, device and schedule. It holds the brokers' passwords.",
        "장소, 장치, 일정 전체를 텍스트 파일 하나로 나타냅니다. 브로커 비밀번호가 들어 있습니다.";
    export = "Download the site file", "현장 파일 내려받기";
    choose = "A site file to apply", "적용할 현장 파일";
    choose_hint = "You see what would change first. What the file leaves out is removed.", "무엇이 바뀌는지 먼저 보여 줍니다. 파일에 없는 것은 삭제됩니다.";
    compare = "Show the difference", "차이 보기";
}

/// The set-up guide shows its first half.
#[derive(Template)]
#[template(path = "admin/site_options.html")]
pub struct OptionsForm {
    t: Words,
    token: FormToken,
    options: SiteOptions,
    may_edit: bool,
    is_first_start: bool,
}

impl askama::filters::HtmlSafe for OptionsForm {}

impl OptionsForm {
    pub async fn of(person: &Person, is_first_start: bool) -> Shown<Self> {
        let (options, may_edit) =
            (person.call(&GetSiteOptions {}).await?, person.may_call::<SetSiteOptions>());
        Ok(Self {
            t: Words(person.language()),
            token: person.form_token(),
            options,
            may_edit,
            is_first_start,
        })
    }

    /// Cities, since the other names are fixed offsets or relics; and the present one, whatever it is.
    fn zones(&self) -> Vec<String> {
        const REGIONS: &str = "Africa America Antarctica Asia Atlantic Australia Europe Indian Pacific";
        let is_city = |zone: &String| {
            zone.split_once('/').is_some_and(|(region, _)| REGIONS.split(' ').any(|it| it == region))
        };
        let mut zones: Vec<_> =
            jiff::tz::db().available().map(|zone| zone.to_string()).filter(is_city).collect();
        zones.extend(["UTC".to_owned(), self.options.timezone.clone()]);
        zones.sort();
        zones.dedup();
        zones
    }

    fn is_chosen(&self, zone: &str) -> bool {
        self.options.timezone == zone
    }

    pub fn buses(&self) -> BusForms {
        BusForms {
            t: self.t,
            token: self.token.clone(),
            names: listed(&self.options.buses, &self.t.none()),
            may_edit: self.may_edit,
        }
    }
}

#[derive(Template)]
#[template(path = "admin/buses.html")]
pub struct BusForms {
    t: Words,
    token: FormToken,
    names: String,
    may_edit: bool,
}

impl askama::filters::HtmlSafe for BusForms {}

#[derive(Template)]
#[template(path = "admin/site.html")]
struct SitePage {
    t: Words,
    token: FormToken,
    form: OptionsForm,
}

pub async fn show(person: Person) -> Shown {
    let form = OptionsForm::of(&person, false).await?;
    super::page(&person, super::Words::site, &SitePage { t: form.t, token: person.form_token(), form })
}

pub fn given(typed: &str) -> Option<String> {
    Some(typed.trim().to_owned()).filter(|typed| !typed.is_empty())
}

#[derive(Deserialize)]
pub struct Options {
    name: String,
    timezone: String,
    latitude: Option<f64>,
    longitude: Option<f64>,
    #[serde(default)]
    public_url: String,
    audit_days: u16,
    history_mb: u32,
    back: LocalPath,
}

pub async fn save(Posted(person, form): Posted<Options>) -> Shown<Redirect> {
    let public_url = given(&form.public_url);
    // Password links and sign-ins go to this address.
    if public_url != person.call(&GetSiteOptions {}).await?.public_url {
        person.require_recent("/admin/site")?;
    }
    let params: [(&str, Value); 7] = [
        ("name", form.name.into()),
        ("timezone", form.timezone.into()),
        ("latitude", form.latitude.into()),
        ("longitude", form.longitude.into()),
        ("public_url", public_url.into()),
        ("audit_days", form.audit_days.into()),
        ("history_mb", form.history_mb.into()),
    ];
    let params = Object::from_iter(params.map(|(key, value)| (key.to_owned(), value)));
    person.call(&SetSiteOptions { params }).await?;
    Ok(person.visit.redirect(form.back.as_str()))
}
