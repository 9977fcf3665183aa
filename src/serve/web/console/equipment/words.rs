//! The fixed texts about equipment.

crate::web::console::words! {
    on = "On", "켜짐";
    off = "Off", "꺼짐";
    open = "Open", "열림";
    closed = "Closed", "닫힘";
    unknown = "Unknown", "알 수 없음";
    not_told = "Nothing yet", "아직 없음";
    unconfirmed = "Not confirmed", "확인되지 않음";
    told(commanded, reported) = "Commanded: {commanded}. Reported: {reported}.", "명령: {commanded}, 보고: {reported}";
    opening = "Opening", "열리는 중";
    closing = "Closing", "닫히는 중";
    position(percent) = "About {percent}% open", "약 {percent}% 열림";
    position_unknown = "Position unknown", "위치 모름";
    stopped = "Stopped", "정지됨";
    in_hand_until(time) = "Hand until {time}", "{time}까지 수동";
    locked_by(user) = "Locked off by {user}", "{user} 님이 잠금";
    held_back(time) = "Automation leaves it alone for {time}", "{time} 동안 자동 제어 안 함";
    closing_after_pump = "closing after its pump", "펌프가 멈춘 뒤 닫힘";
    on_for(time) = "on for {time}", "{time}째 작동";
    left = "left", "남음";
    progress(name) = "How far the run of {name} is", "{name} 진행률";
    minutes = "min", "분";
    minutes_for(name) = "Minutes for {name}", "{name} 작동 시간(분)";
    level_for(name) = "Percent for {name}", "{name} 비율(%)";
    run = "Run", "작동";
    set = "Set", "설정";
    turn_off = "Turn off", "끄기";
    halt = "Halt", "멈춤";
    jog = "Jog for 3 s", "3초 시운전";
    jog_question(name) = "Run {name} for 3 s, even if its valves are shut?", "밸브가 닫혀 있어도 {name}을(를) 3초 동안 돌릴까요?";
    mode_of(name) = "Mode of {name}", "{name} 모드";
    auto = "Auto", "자동";
    hand = "Hand", "수동";
    lock = "Off", "잠금";
    lock_question(name) = "Switch off {name}, and keep it off until a person releases it?",
        "{name}을(를) 끄고, 사람이 해제할 때까지 잠글까요?";
    release_question(name, user) = "{user} locked {name}. Is it certain that nobody is working on it?",
        "{user} 님이 {name}을(를) 잠갔습니다. 작업 중인 사람이 없는 것이 확실합니까?";

    stale = "Stale", "오래된 값";
    fault = "Fault", "오류";
    unread = "Not read yet", "아직 읽지 않음";
    range(least, most) = "24 h: {least} to {most}", "24시간: {least} ~ {most}";
    between(least, most) = "{least} to {most}", "{least} ~ {most}";
    no_history = "No history in this period", "이 기간의 기록이 없습니다";
    open_in_history = "Open in History", "기록에서 보기";

    running = "Running", "가동 중";
    waiting = "Waiting", "대기 중";
    active = "Active", "활성";
    inactive = "Inactive", "비활성";
    yes = "Yes", "예";
    no = "No", "아니요";
    next_start(time) = "Next: {time}", "다음 실행: {time}";
    run_now = "Run now", "지금 가동";
    run_question(name) = "Run one pass of {name} now?", "{name}을(를) 지금 한 번 가동할까요?";
    pause = "Pause", "일시 정지";
    go_on = "Go on", "계속";
    skip = "Skip this step", "이 단계 건너뛰기";

    no_alarms = "No alarm stands.", "발생한 경보가 없습니다.";
    critical = "Critical", "긴급";
    warning = "Warning", "경고";
    info = "Notice", "알림";
    since(time) = "Since {time}", "{time}부터";
    cause_is_over = "its cause is over", "원인은 해소됨";
    seen_by(user) = "acknowledged by {user}", "{user} 님이 확인함";
    acknowledge = "Acknowledge", "확인";
    acknowledge_all = "Acknowledge all", "모두 확인";
    more(count) = "{count} more", "{count}건 더 보기";

    nothing_ran = "Nothing has run yet.", "아직 작동 기록이 없습니다.";
    skipped = "Skipped", "건너뜀";
}
