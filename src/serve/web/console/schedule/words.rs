use crate::web::console::words;

words! {
    schedule = "Schedule", "일정";
    week = "Week", "주간";
    sequences = "Sequences", "시퀀스";
    functions = "Functions", "함수";
    jobs = "Reservations and work", "예약과 작업";

    today = "Today", "오늘";
    nothing_that_day = "Nothing runs.", "가동 예정이 없습니다.";
    nothing_more_today = "Nothing more runs today.", "오늘 남은 가동이 없습니다.";
    nothing_planned = "Nothing is planned for the next seven days. An active sequence, a timer or a reservation would show here.",
        "앞으로 7일간 예정된 가동이 없습니다. 활성 시퀀스, 타이머, 예약이 여기에 표시됩니다.";
    many_runs(count, first, last) = "{count} runs, {first}–{last}", "{count}회, {first}–{last}";
    every_run = "Every run, as a list", "모든 가동을 목록으로";
    and_more(count) = "and {count} more", "외 {count}건";
    totals = "In these seven days", "7일간 합계";
    zone = "Zone", "구역";
    runs = "Runs", "횟수";
    minutes = "Minutes", "분";
    litres = "Litres", "리터";
    litres_known = "Litres are given where a flow is stated or learned.", "유량이 설정되었거나 학습된 구역만 리터가 표시됩니다.";
    conflicts = "Conflicts", "충돌";
    no_conflicts = "No conflicts", "충돌 없음";
    conflict_times(count, first) = "{count} times, first {first}", "{count}회, 처음 {first}";
    left_out(names) = "Not shown, since they follow sensors: {names}.", "센서에 따라 동작하므로 표시하지 않음: {names}.";
    assumptions = "The plan assumes no rain, and readings as they are now.", "비가 오지 않고 측정값이 지금과 같다고 가정한 계획입니다.";
    is_cut(end) = "So much switches that the plan ends {end}.", "전환이 너무 많아 {end}까지만 표시합니다.";

    rain_delay = "Rain delay", "강우 지연";
    rain_delay_until(end, by) = "Rain delay until {end}, set by {by}", "{end}까지 강우 지연 ({by} 설정)";
    hold_for = "Hold watering back for", "관수를 미룰 기간";
    set_delay = "Set the delay", "지연 설정";
    lift_delay = "Lift the delay", "지연 해제";
    days(count) = "{count} days", "{count}일";
    hours(count) = "{count} hours", "{count}시간";

    new_sequence = "New sequence", "새 시퀀스";
    no_sequences = "There is no sequence yet. A sequence runs valves or other outputs in turn, on the days that you choose.",
        "아직 시퀀스가 없습니다. 시퀀스는 정한 요일에 밸브 등의 출력을 차례로 가동합니다.";
    active = "Active", "활성";
    inactive = "Inactive", "비활성";
    running = "Running", "가동 중";
    waiting = "Waiting", "대기 중";
    ends(time) = "Ends {time}", "종료 {time}";
    next_start(time) = "Next start: {time}", "다음 시작: {time}";
    activate = "Activate", "활성화";
    deactivate = "Deactivate", "비활성화";
    run_now = "Run now", "지금 가동";
    run_now_question(name) = "Run one pass of {name} now?", "{name}을(를) 지금 한 번 가동할까요?";
    pause = "Pause", "일시 정지";
    resume = "Go on", "계속";
    skip = "Skip this step", "이 단계 건너뛰기";
    edit = "Edit", "편집";
    edit_named(name) = "Edit {name}", "{name} 편집";
    delete = "Delete", "삭제";
    delete_question(name) = "Delete {name} for good?", "{name}을(를) 완전히 삭제할까요?";
    done = "Done", "완료했습니다";
    saved = "Saved", "저장했습니다";
    cancel = "Cancel", "취소";

    plan = "Plan", "계획";
    every_day = "Every day", "매일";
    once_at(time) = "at {time}", "{time} 시작";
    finish_by(time) = "to finish by {time}", "{time}까지 완료";
    by_radiation(from, until) = "by radiation, {from}–{until}", "일사량 기준, {from}–{until}";
    repeats(time, count, every) = "from {time}, {count} times, every {every}", "{time}부터 {every} 간격으로 {count}회";
    does_not_fit = "never: a pass does not fit its window", "시간대 안에 끝나지 않아 가동하지 않음";
    one_pass(length) = "one pass takes {length}", "1회 {length}";
    after(time) = "+{time}", "+{time}";
    pumps_follow(names) = "Follows its valves: {names}", "밸브를 따라 가동: {names}";
    watering = "Watering options", "관수 옵션";

    name = "Name", "이름";
    steps = "Steps", "단계";
    steps_hint = "They run in turn. A pump follows its valves by itself. Write times like 90s, 10m or 1h 30m.",
        "차례로 가동합니다. 펌프는 밸브를 따라 자동으로 가동합니다. 시간은 90s, 10m, 1h 30m처럼 적습니다.";
    add_step = "Add a step", "단계 추가";
    output = "Output", "출력";
    run = "Runs for", "가동 시간";
    more = "More", "더 보기";
    enabled = "In use", "사용";
    label = "Label", "표시 이름";
    group = "Together with the group", "함께 가동할 그룹";
    whole_pass = "On for the whole pass", "전체 구간 동안 가동";
    lead = "Starts later by", "시작 지연";
    lag = "Ends sooner by", "조기 종료";
    step_litres = "Close after, in litres", "목표 수량(L)";
    own_times = "On single days: another time, or off", "요일별로 다른 시간 또는 off";
    when = "When", "시기";
    weekdays = "Days", "요일";
    start = "Start", "시작";
    every = "Repeat every", "반복 간격";
    end = "Done by", "종료 시각";
    overlap = "Steps overlap by", "단계 겹침";
    own_windows = "Other times on some days", "요일별로 다른 시각";
    own_windows_hint = "A day with a start of its own uses its own row.", "시작 시각을 적은 요일은 그 줄의 설정을 따릅니다.";
    show_plan = "Show the plan", "계획 보기";
    resulting_plan = "The plan, if you save", "저장하면 적용될 계획";
    save = "Save", "저장";
    needs_script = "This editor needs JavaScript.", "이 편집기는 JavaScript가 필요합니다.";
    may_not_edit = "Your role cannot change this.", "이 역할로는 변경할 수 없습니다.";
    changed_meanwhile = "Nothing was saved: someone has changed this since you opened it. Reload the page to see their version.",
        "저장하지 않았습니다. 편집하는 동안 다른 사람이 변경했습니다. 새로 고쳐서 변경 내용을 확인하세요.";

    no_functions = "There is no function yet. Timers, thermostats and the climate coordinator are functions.",
        "아직 함수가 없습니다. 타이머, 온도 조절기, 환경 조정기가 함수입니다.";
    new_function = "New function", "새 함수";
    new_of_kind(kind) = "New function: {kind}", "새 함수: {kind}";
    kind = "Type", "종류";
    go_on = "Continue", "계속";
    no_such_function = "There is no such function.", "그런 함수가 없습니다.";
    stale(names) = "No fresh reading from {names}", "{names}의 최신 측정값 없음";
    now = "Now", "현재 상태";
    demand(percent) = "wants {percent}", "요구 {percent}";
    settings = "Settings", "설정";
    not_set = "(not set)", "(설정 안 함)";
    add_entry = "Add", "추가";
    preview = "Preview", "미리 보기";
    starts_inactive = "It does nothing until you activate it.", "활성화하기 전에는 동작하지 않습니다.";

    coming = "Coming", "예정";
    with_past = "With earlier ones", "지난 항목 포함";
    no_jobs = "Nothing is reserved, and no work is planned.", "예약이나 예정된 작업이 없습니다.";
    reservation = "Reservation", "예약";
    work = "Work", "작업";
    reserve = "Reserve an output", "출력 예약";
    add_work = "Plan work", "작업 추가";
    switch = "Switch", "동작";
    on = "On", "켜기";
    off = "Off", "끄기";
    date_and_time = "Date and time", "날짜와 시각";
    date = "Date", "날짜";
    time = "Time", "시각";
    by_the_sun = "Or on that day, at", "또는 그날의";
    sunrise = "Sunrise", "일출";
    sunset = "Sunset", "일몰";
    sun_offset = "Minutes after that", "그로부터(분)";
    repeat = "Repeat", "반복";
    repeat_hint = "daily, weekly, mon,thu, 3d or 6h", "daily, weekly, mon,thu, 3d, 6h";
    until = "Last day", "마지막 날";
    what = "What", "내용";
    who = "Who", "담당자";
    place = "Where", "장소";
    whole_site = "The whole site", "전체";
    unchanged_if_empty = "What you leave empty stays as it is.", "비워 둔 항목은 그대로 유지됩니다.";
    completed = "Over", "완료";
    failed = "Failed", "실패";
    void = "Void", "무효";
    arm_again = "Arm again", "다시 예약";
    last_time(time, outcome) = "Last, {time}: {outcome}", "최근 {time}: {outcome}";
    fired = "ran", "가동함";
    skipped = "skipped", "건너뜀";
    refused = "refused", "거부됨";
    missed = "missed", "놓침";
    unknown = "not known", "알 수 없음";
}
