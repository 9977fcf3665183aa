//! What functions' types, keys and choices are called, in English and Korean.

use headgate_site::RuleType;

use crate::web::console::Language;

type Labels = &'static [(&'static str, &'static str, &'static str)];

const KEYS: Labels = &[
    ("above", "Above", "초과 기준"),
    ("actions", "Actions", "동작"),
    ("after", "After", "지연"),
    ("afterwards", "Afterwards", "조건 해제 시 동작"),
    ("alarm", "Raise an alarm", "경보 문구"),
    ("at", "At", "시각"),
    ("band", "Dead band", "불감대"),
    ("before", "Before", "앞당김"),
    ("below", "Below", "미만 기준"),
    ("co2", "CO₂ sensor", "CO₂ 센서"),
    ("co2_band", "CO₂ band", "CO₂ 허용 폭(ppm)"),
    ("co2_dosers", "CO₂ dosers", "CO₂ 공급기"),
    ("co2_target", "CO₂ target", "목표 CO₂(ppm)"),
    ("coolers", "Coolers", "냉방기"),
    ("cycle", "Relay cycle", "릴레이 주기"),
    ("d", "Derivative gain", "미분 이득"),
    ("dark_below", "Dark below", "야간 판정 광량"),
    ("days", "Days", "요일"),
    ("edge", "Crossing", "통과 방향"),
    ("end", "End", "종료"),
    ("event", "Event", "기준"),
    ("every", "Every", "간격"),
    ("fallback", "Without a reading", "측정값이 없을 때 출력"),
    ("fans", "Fans", "팬"),
    ("fog_cycle", "Fog cycle", "포그 주기"),
    ("foggers", "Foggers", "포그 장치"),
    ("from", "From", "시작 시각"),
    ("gain", "Gain", "이득"),
    ("guide_rh_max", "Highest humidity", "목표 습도 상한"),
    ("guide_rh_min", "Lowest humidity", "목표 습도 하한"),
    ("guide_t_max", "Highest temperature", "목표 온도 상한"),
    ("guide_t_min", "Lowest temperature", "목표 온도 하한"),
    ("heaters", "Heaters", "난방기"),
    ("hold", "Hold on", "조건 충족 중 켤 출력"),
    ("humid_max", "Humidity limit, high", "습도 최고 한계"),
    ("humid_min", "Humidity limit, low", "습도 최저 한계"),
    ("humidity", "Humidity sensor", "습도 센서"),
    ("hysteresis", "Hysteresis", "히스테리시스"),
    ("i", "Integral gain", "적분 이득"),
    ("integral_limit", "Integral limit, %", "적분 한계(%)"),
    ("is", "Is", "출력 상태"),
    ("level", "Level, %", "출력 수준(%)"),
    ("light", "Light sensor", "광 센서"),
    ("light_delay", "Light delay", "광량 변화 판정 시간"),
    ("lights", "Lamps", "보광등"),
    ("lights_below", "Lamps on below", "보광 시작 광량"),
    ("lights_from", "Lamps from", "보광 시작 시각"),
    ("lights_until", "Lamps until", "보광 종료 시각"),
    ("list", "Action list", "동작 목록"),
    ("lower", "Lowers it", "값을 낮추는 출력"),
    ("max_age", "Stale after", "측정값 유효 시간"),
    ("min_off", "Shortest time off", "최소 정지 시간"),
    ("min_on", "Shortest time on", "최소 가동 시간"),
    ("needs", "Needs", "충족 조건"),
    ("off", "Switch off", "끌 출력"),
    ("offset", "Offset", "시작 지연"),
    ("on_stale", "When a reading turns stale", "측정값이 끊길 때 동작"),
    ("output", "Output", "출력"),
    ("outputs", "Outputs", "출력"),
    ("p", "Proportional gain", "비례 이득"),
    ("period", "Decides every", "판단 주기"),
    ("place", "Place", "장소"),
    ("points", "Points", "시각별 수준"),
    ("rain", "Rain sensor", "강우 센서"),
    ("rain_opening", "Opening in rain, %", "강우 시 최대 개도(%)"),
    ("raise", "Raises it", "값을 높이는 출력"),
    ("refractory", "Rest after acting", "재동작 금지 시간"),
    ("repeat", "Repeat while it is met", "조건 충족 중 반복"),
    ("reset", "Reset time", "적분 시간"),
    ("run", "Runs for", "가동 시간"),
    ("schedule", "Setpoints by time", "시각별 설정값"),
    ("screen_gap", "Screen gap, %", "스크린 틈새(%)"),
    ("screens", "Screens", "스크린"),
    ("sensor", "Sensor", "센서"),
    ("sequence", "Start a sequence", "시작할 시퀀스"),
    ("setpoint", "Setpoint", "설정값"),
    ("shade_above", "Shade above", "차광 시작 광량"),
    ("slew", "Slew", "분당 최대 변화량"),
    ("start", "Start", "시작"),
    ("storm_hold", "Storm hold", "보호 유지 시간"),
    ("sustain", "Sustained for", "지속 시간"),
    ("temp_max", "Temperature limit, high", "온도 최고 한계"),
    ("temp_min", "Temperature limit, low", "온도 최저 한계"),
    ("temperature", "Temperature sensor", "온도 센서"),
    ("threshold", "Threshold", "임계값"),
    ("turns", "Turns", "바뀐 상태"),
    ("until", "Until", "종료 시각"),
    ("value", "Value", "값"),
    ("vents", "Vents", "환기창"),
    ("vpd", "VPD", "목표 VPD(kPa)"),
    ("vpd_band", "VPD band", "VPD 허용 폭"),
    ("when", "Conditions", "조건"),
    ("wind", "Wind sensor", "풍속 센서"),
    ("wind_max", "Highest wind", "환기창을 닫을 풍속"),
];

const CHOICES: Labels = &[
    ("all", "All", "모두"),
    ("any", "Any", "하나 이상"),
    ("both", "Both", "양방향"),
    ("dawn", "Dawn", "여명"),
    ("dusk", "Dusk", "땅거미"),
    ("falling", "Falling", "하강"),
    ("off", "Off", "꺼짐"),
    ("on", "On", "켜짐"),
    ("rising", "Rising", "상승"),
    ("sunrise", "Sunrise", "일출"),
    ("sunset", "Sunset", "일몰"),
];

fn pick(language: Language, english: &str, korean: &str) -> String {
    if language == Language::Korean { korean } else { english }.to_owned()
}

/// A word that has no label stands for itself.
fn find(labels: Labels, language: Language, word: &str) -> String {
    let found = labels.iter().find(|(own, ..)| *own == word);
    found.map_or_else(|| word.to_owned(), |(_, english, korean)| pick(language, english, korean))
}

pub fn of_key(language: Language, key: &str) -> String {
    find(KEYS, language, key)
}

pub fn of_choice(language: Language, word: &str) -> String {
    find(CHOICES, language, word)
}

pub fn of_type(language: Language, kind: RuleType) -> String {
    let (english, korean) = match kind {
        RuleType::DailyTime => ("At a time of day", "지정 시각"),
        RuleType::DailySpan => ("Between two times", "지정 시간대"),
        RuleType::Interval => ("At intervals", "일정 간격"),
        RuleType::Sun => ("By the sun", "일출·일몰"),
        RuleType::Curve => ("Levels through the day", "시각별 출력 곡선"),
        RuleType::Edge => ("When a reading crosses a threshold", "측정값이 임계값을 지날 때"),
        RuleType::OutputChange => ("When an output switches", "출력이 바뀔 때"),
        RuleType::OutputLevel => ("When an output reaches a level", "출력이 일정 수준일 때"),
        RuleType::ActionList => ("Action list", "동작 목록"),
        RuleType::Conditional => ("Rule with conditions", "조건 규칙"),
        RuleType::BangBang => ("Thermostat (on and off)", "온·오프 제어"),
        RuleType::Pid => ("PID loop", "PID 제어"),
        RuleType::Coordinator => ("Climate coordinator", "환경 조정기"),
    };
    pick(language, english, korean)
}
