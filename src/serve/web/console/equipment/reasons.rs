//! Typed reasons in Korean. The controller's own sentences are the English ones.

use headgate_control::{AlarmKind, Cause, Ending, Hold, Role};
use headgate_site::{OutputKind, Site};

use crate::web::console::Language;

pub fn kind_label(language: Language, kind: OutputKind) -> &'static str {
    match (language, kind) {
        (Language::English, kind) => kind.word(),
        (_, OutputKind::Valve) => "밸브",
        (_, OutputKind::Pump) => "펌프",
        (_, OutputKind::Master) => "메인 밸브",
        (_, OutputKind::Doser) => "양액 주입기",
        (_, OutputKind::Light) => "조명",
        (_, OutputKind::Heater) => "난방기",
        (_, OutputKind::Fan) => "환풍기",
        (_, OutputKind::Circulator) => "순환기",
        (_, OutputKind::Vent) => "환기창",
        (_, OutputKind::Curtain) => "커튼",
        (_, OutputKind::Switch) => "스위치",
    }
}

pub fn cause(language: Language, cause: &Cause) -> String {
    match (language, cause) {
        (Language::English, cause) => cause.to_string(),
        (_, Cause::Hand { by }) => format!("{by} 님이 수동 작동"),
        (_, Cause::Jog { by }) => format!("{by} 님의 시운전"),
        (_, Cause::TimerTrial { by }) => format!("{by} 님의 타이머 시험"),
        (_, Cause::Sequence { name }) => format!("시퀀스 {name}"),
        (_, Cause::Function { name, role: Role::Protection, .. }) => format!("{name}의 비바람 보호"),
        (_, Cause::Function { name, .. }) => format!("기능 {name}"),
        (_, Cause::Valves) => "밸브에 연동".to_owned(),
        (_, Cause::SafePosition) => "안전 위치로 이동".to_owned(),
    }
}

pub fn ending(language: Language, ending: &Ending) -> String {
    let fixed = match ending {
        _ if language == Language::English => return ending.to_string(),
        Ending::Off { by } => return format!("{by} 님이 끔"),
        Ending::OffByFunction { function } => return format!("{function}에서 끔"),
        Ending::InHand { by } => return format!("{by} 님이 수동으로 전환"),
        Ending::Locked { by } => return format!("{by} 님이 잠금"),
        Ending::RainDelay { by } => return format!("{by} 님이 설정한 강우 지연"),
        Ending::SupplyShut { valve } => return format!("{valve} 닫힘"),
        Ending::Skipped { by } => return format!("{by} 님이 건너뜀"),
        Ending::Held(Hold::Paused { by }) => return format!("{by} 님이 일시 정지"),
        Ending::Held(Hold::Dry { name }) => return format!("{name}에 물 부족"),
        Ending::Held(Hold::Resting { pump }) => return format!("{pump} 휴지 중"),
        Ending::Held(Hold::NoWaterWindow) => "관수 금지 시간",
        Ending::Held(_) => "다른 장치와 겹침",
        Ending::Completed => "완료",
        Ending::StaleSensor => "센서 값이 오래됨",
        Ending::HeldBack => "사람이 끈 뒤 보류 중",
        Ending::Stopped { .. } => "정지됨",
        Ending::OutOfTime => "기다리다 시간이 지남",
        Ending::Wet(_) => "이미 충분히 젖음",
        Ending::TooShort { .. } => "작동 시간이 너무 짧음",
        Ending::Dosed => "정량 공급 완료",
        Ending::Flow(_) => "유량 이상",
        Ending::NoWaterToFeed => "흐르는 물이 없음",
        Ending::MaxOn => "최대 작동 시간 도달",
        Ending::Unconfirmed => "장치가 확인하지 않음",
        Ending::WentOffByItself => "저절로 꺼짐",
        Ending::TimerRanOut => "장치 타이머 종료",
        Ending::NoOpenValve => "열린 밸브 없음",
        Ending::Reconfigured => "설정이 바뀜",
        Ending::Interrupted => "재시작으로 중단",
    };
    fixed.to_owned()
}

/// What an alarm is about. Its message, which has the figures, is in English only.
pub fn alarm_in_korean(site: &Site, kind: AlarmKind) -> String {
    let function = |id| site.functions.iter().find(|it| it.id == id).map_or("", |it| it.name.as_str());
    let rule = |id| site.alarms.iter().find(|it| it.id == id).map_or("", |it| it.name.as_str());
    let (subject, what) = match kind {
        AlarmKind::NotObeying(id) => (site.output_name(id), "명령을 따르지 않음"),
        AlarmKind::NotAnswering(id) => (site.output_name(id), "응답 없음"),
        AlarmKind::MaxOn(id) => (site.output_name(id), "최대 작동 시간 도달"),
        AlarmKind::WentOffByItself(id) => (site.output_name(id), "저절로 꺼짐"),
        AlarmKind::Abandoned(id) => (site.output_name(id), "꺼진 것을 확인하지 못한 채 배선이 바뀜"),
        AlarmKind::Reservation(id) => (site.output_name(id), "예약이 실행되지 않음"),
        AlarmKind::DryRun(id) => (site.output_name(id), "물이 부족하거나 수위를 알 수 없음"),
        AlarmKind::Flow(id) => (site.output_name(id), "유량 이상으로 잠김"),
        AlarmKind::DoseShort(id) => (site.output_name(id), "공급량 부족"),
        AlarmKind::Leak(id) => (site.input(id).map_or("", |it| it.name.as_str()), "누수 의심"),
        AlarmKind::MissedStart(id) => {
            (site.sequence(id).map_or("", |it| it.name.as_str()), "시작 시각을 놓침")
        }
        AlarmKind::StaleSensor(id) => (function(id), "센서 값이 없어 대체 운전 중"),
        AlarmKind::HardLimit(id) => (function(id), "한계 온도를 벗어남"),
        AlarmKind::Function(id) => (function(id), "경보 발생"),
        AlarmKind::Above(id) => (rule(id), "상한 초과"),
        AlarmKind::Below(id) => (rule(id), "하한 미달"),
        AlarmKind::ClockUnverified => ("시계", "확인되지 않음"),
        AlarmKind::ClockBehind => ("시계", "마지막 저장 시각보다 이름"),
        AlarmKind::Storage => ("저장 장치", "기록할 수 없음"),
        AlarmKind::StopButton => ("정지 버튼", "읽을 수 없음"),
        AlarmKind::MemoryLost => ("재시작", "이전 상태를 읽지 못함"),
        AlarmKind::Sensors => ("센서", "정상 값이 없음"),
    };
    format!("{subject}: {what}")
}
