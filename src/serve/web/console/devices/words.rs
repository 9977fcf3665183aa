//! The fixed texts of the device pages.

use crate::web::console::Language;

crate::web::console::words! {
    devices = "Devices", "장치";
    outputs = "Outputs", "출력 장치";
    sensors = "Sensors", "센서";
    buses = "Bus health", "통신 상태";
    add = "Add a device", "장치 추가";
    search = "Search", "검색";
    search_hint = "Name or place", "이름 또는 장소";
    none_found = "No device is here.", "표시할 장치가 없습니다.";
    no_place = "Whole site", "현장 공통";
    next_page = "Next page", "다음 쪽";
    previous_page = "Previous page", "이전 쪽";
    state = "State", "상태";
    commanded = "Commanded", "명령";
    reported = "Reported", "장치 보고";
    place = "Place", "장소";
    next_run = "Next run", "다음 작동";
    used_by = "What runs it", "이 장치를 쓰는 일정";
    active = "Active", "활성";
    inactive = "Inactive", "비활성";
    lately = "Lately", "최근 기록";
    history = "History", "기록";
    edit = "Edit", "편집";
    edit_named(name) = "Edit {name}", "{name} 편집";
    test = "Test", "시험";
    about_test = "Stand where you can see or hear it. The state above shows what the device itself reports.",
        "장치가 보이거나 소리가 들리는 곳에서 시험하세요. 위의 상태는 장치가 직접 보고한 값입니다.";
    test_run = "Switch on for 5 s", "5초 동안 켜기";
    test_timer = "Time its own timer", "자체 타이머 시험";
    timer_question(name) = "Switch {name} on, without its pump, until its own timer switches it off?",
        "펌프 없이 {name}을(를) 켜고, 자체 타이머로 꺼질 때까지 기다릴까요?";
    board = "Board", "보드";
    bus = "Bus", "버스";
    profile = "Profile", "프로파일";
    last_reply = "Last reply", "마지막 응답";
    missed = "Missed replies", "무응답";
    failures = "Failures", "실패";
    answers = "Answers", "정상";
    unheard = "Not heard yet", "아직 응답 없음";
    at_risk = "Unsteady", "불안정";
    failing = "Failing", "이상";
    counted = "Counted since the controller started.", "횟수는 제어기가 시작된 뒤부터 셉니다.";
    choose_profile = "Choose the profile of the board or sensor that you have wired.", "배선한 보드나 센서의 프로파일을 고르세요.";
    has_timer = "Own timer", "자체 타이머";
    name = "Name", "이름";
    optional = "More settings", "추가 설정";
    on_the_device = "Set on the device itself", "장치에서 직접 설정할 것";
    not_checked = "Not checked", "확인되지 않은 것";
    needs_bus = "This profile needs a bus, and the site has none of its kind.", "이 프로파일에는 버스가 필요하지만 맞는 버스가 없습니다.";
    add_bus = "Add a bus", "버스 추가";
    add_and_test = "Add, then test", "추가한 뒤 시험";
    save = "Save", "저장";
    preview = "Preview", "미리 보기";
    remove = "Remove this device", "이 장치 삭제";
    remove_question(name) = "Remove {name}?", "{name}을(를) 삭제할까요?";
    yes = "Yes", "예";
    no = "No", "아니요";
    unchanged = "Nothing was changed.", "바뀐 내용이 없습니다.";
}

impl Words {
    /// The site file's key, in words.
    pub fn setting(self, key: &str) -> String {
        let (english, korean) = match key {
            "kind" => ("Kind", "종류"),
            "place" => ("Place", "장소"),
            "board" => ("Board", "보드"),
            "bus" => ("Bus", "버스"),
            "unit" => ("Modbus address", "Modbus 주소"),
            "topic" => ("MQTT topic", "MQTT 토픽"),
            "channel" => ("Channel", "채널"),
            "polarity" => ("Polarity", "극성"),
            "supply" => ("Pump or master valve", "연동 펌프 또는 메인 밸브"),
            "max_on" => ("Longest run", "최대 작동 시간"),
            "default_run" => ("Usual run", "기본 작동 시간"),
            "lead" => ("Pump lead", "펌프 시작 지연"),
            "lag" => ("Pump lag", "펌프 선행 정지"),
            "rest" => ("Pump rest", "펌프 휴지 시간"),
            "close_channel" => ("Closing channel", "닫힘 채널"),
            "travel" => ("Travel time", "전체 이동 시간"),
            "reverse_pause" => ("Pause before reversing", "방향 전환 대기"),
            "safe_position" => ("Safe position", "안전 위치"),
            "sheltered" => ("Sheltered from rain", "비가림"),
            "watts" => ("Watts", "소비 전력(W)"),
            "every" => ("Read every", "측정 주기"),
            "max_age" => ("Stale after", "값의 유효 시간"),
            _ => return key.replace('_', " "),
        };
        (if self.0 == Language::Korean { korean } else { english }).to_owned()
    }
}
