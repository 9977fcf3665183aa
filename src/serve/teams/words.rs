//! The bot's fixed texts.

use crate::web::console::{Language, accepted_language};

crate::web::console::words! {
    thinking = "_Thinking…_", "_생각하는 중…_";
    searching_the_web = "_Searching the web…_", "_웹 검색…_";
    searching_knowledge = "_Searching knowledge…_", "_지식 검색…_";
    working = "_Working in the sandbox…_", "_작업 공간에서 실행 중…_";
    using(tool) = "_Using {tool}…_", "_{tool} 실행 중…_";
    falling_back = "_Trying another model…_", "_다른 모델로 다시 시도하는 중…_";
    no_account(organisation, bot) = "Only users who are signed in with a {organisation} account can use {bot}.",
        "{organisation} 계정으로 로그인한 사용자만 {bot}를 쓸 수 있습니다.";
    blocked = "The request was stopped, because your rights, the audience or the policy could not be confirmed. No unapproved material or earlier answer was used.",
        "현재 권한·게시 범위 또는 정책이 확인되지 않아 요청을 중단했습니다. 승인되지 않은 자료나 이전 답변은 사용하지 않았습니다.";
    failed = "Something went wrong. Check whether any outside action was carried out, and then ask again.",
        "처리 중 오류가 발생했습니다. 외부 작업의 처리 여부를 확인한 뒤 다시 요청해 주세요.";
    not_ready = "The assistant is not ready. `/status`, `/approvals`, `/stop` and `/resume` work without it.",
        "AI 비서가 준비되지 않았습니다. `/상태`, `/승인`, `/정지`, `/재개`는 그대로 쓸 수 있습니다.";
    model_set(model) = "The default model of this conversation is now **{model}**.",
        "이 대화의 기본 모델을 **{model}** 로 바꿨습니다.";
    version(bot, version, docs) = "**{bot}** runs Headgate {version}. [Manual]({docs}) · [Changes]({docs}/changelog)",
        "**{bot}** 버전은 Headgate {version}입니다. [문서]({docs}) · [버전 기록]({docs}/changelog)";
    help(docs) = "Ask about the site in a private chat, such as \"Is House 2 too dry? Water it for ten minutes.\" Nothing moves until you approve its card. I remember no earlier message.\n\n\
        - `/status`: what runs, and alarms\n- `/approvals`: what waits for your decision\n\
        - `/stop`: stop the water at once. `/stop all`: everything\n- `/resume`: release the stop\n\
        - `/public QUESTION`: the web and a sandbox, with nothing of the site. Channels and groups are always so\n\
        - `/model opus`: this conversation's model. `[opus] QUESTION`: for one question\n\
        - `/link CODE`: use an invitation\n- `/version`, `/help`\n\n[More]({docs}/usage)",
        "1:1 채팅에서 \"2동이 너무 건조해? 10분 동안 물 줘\"처럼 물어보세요. 카드를 승인하기 전에는 아무것도 움직이지 않습니다. 이전 메시지는 기억하지 않습니다.\n\n\
        - `/상태`: 작동 중인 장비와 경보\n- `/승인`: 결정을 기다리는 요청\n\
        - `정지`: 물 공급을 즉시 정지. `전체 정지`: 모든 장비\n- `/재개`: 정지 해제\n\
        - `/public 질문`: 현장 자료 없이 웹 검색과 작업 공간 사용. 채널과 그룹 채팅은 항상 이 모드입니다\n\
        - `/model opus`: 이 대화의 기본 모델. `opus로 질문`: 이번 요청만\n\
        - `/연결 코드`: 초대 코드 사용\n- `/version`, `/help`\n\n[자세히]({docs}/usage)";
    answered_privately = "I have answered in our private chat.", "1:1 채팅으로 답했습니다.";
    no_private_chat = "I cannot write to you privately. Add me in a private chat, and send `/status` there to see how things stand.",
        "1:1 채팅으로 답할 수 없습니다. 1:1 채팅에 저를 추가한 뒤 `/상태`로 현재 상태를 확인하세요.";

    connect_title = "Connect your account", "계정 연결";
    connect_text = "Sign in to the site, and enter the code that it shows you. The link is yours alone, for ten minutes. An administrator's invitation code works here too.",
        "현장 콘솔에 로그인한 뒤 표시되는 코드를 입력하세요. 링크는 본인 전용이며 10분 동안 유효합니다. 관리자의 초대 코드도 여기에 입력할 수 있습니다.";
    sign_in = "Sign in", "로그인";
    code = "Code", "코드";
    connect = "Connect", "연결하기";
    connected(user) = "You are connected as {user}. Send your question again.", "{user} 계정으로 연결되었습니다. 질문을 다시 보내 주세요.";
    already_connected(user) = "You are connected as {user} already.", "이미 {user} 계정으로 연결되어 있습니다.";
    wrong_code = "That code is wrong, used up or out of date.", "코드가 틀렸거나, 이미 사용했거나, 만료되었습니다.";
    connect_to(server) = "Connect {server}", "{server} 연결하기";
    connect_to_text = "The link is yours alone, for ten minutes. Afterwards, send your question again.",
        "링크는 본인 전용이며 10분 동안 유효합니다. 연결한 뒤 질문을 다시 보내 주세요.";

    needs_approval = "Needs your approval", "승인이 필요한 작업";
    approve = "Approve", "승인";
    reject = "Reject", "거절";
    open_console = "Open in the console", "콘솔에서 열기";
    decide_by(time) = "Decide by {time}", "{time}까지 결정";
    more_lines(count) = "… and {count} more, in the console", "… 외 {count}건은 콘솔에서 확인하세요";
    too_long = "This is too long to be shown whole. Approve it in the console.", "내용이 길어 모두 표시할 수 없습니다. 콘솔에서 승인하세요.";
    already_decided = "This request has already been decided.", "이미 처리된 승인 요청입니다.";
    not_yours = "Only the person for whom this card was made can use it, in the private chat where it was posted.",
        "이 카드는 받은 본인만, 카드를 만든 1:1 대화에서만 쓸 수 있습니다.";
    sharing_blocked = "The approved action could not be carried out with the present rights. Sharing protected material with the team needs a review of its audience.",
        "현재 권한으로 승인 작업을 실행하지 못했습니다. 보호 자료의 팀 공유는 게시 범위 검토가 필요합니다.";
    still_working = "It is being carried out. The card will show the outcome.", "실행 중입니다. 결과는 카드에 표시됩니다.";
    stale_card = "This card no longer works.", "더 이상 쓸 수 없는 카드입니다.";

    see_card = "See the card below.", "아래 카드를 확인하세요.";
    other_answer = "Or type an answer", "또는 직접 입력";
    your_answer = "Your answer", "답변";
    send = "Send", "보내기";
    choose_one = "Choose or type an answer first.", "먼저 답을 고르거나 입력하세요.";
    answered = "Your answer", "선택한 답";

    not_done = "That was not done", "처리하지 못했습니다";
    in_doubt = "Sent, but not confirmed. Check the equipment", "보냈지만 확인되지 않았습니다. 장비를 확인하세요";
    stop_water = "Stop water", "물 정지";
    water_stopped = "Water is stopped", "물 공급이 정지되었습니다";
    all_stopped = "Everything is stopped", "모든 장비가 정지되었습니다";
    only_water = "The rest goes on: your role can stop water, but not everything.",
        "나머지 장비는 계속 작동합니다. 현재 역할로는 물 공급만 정지할 수 있습니다.";
    until_resumed = "It holds until a person sends /resume.", "/재개를 보낼 때까지 유지됩니다.";
    stopped = "Stopped", "정지됨";
    still_stopped = "Still stopped", "아직 정지 상태입니다";
    stopped_by(user, time) = "By {user}, since {time}.", "{time}에 {user} 님이 정지했습니다.";
    resumed = "Resumed", "재개했습니다";
    not_replayed = "Nothing is replayed. Sequences run again from their next start.",
        "놓친 작업은 다시 실행하지 않습니다. 시퀀스는 다음 시작 시각부터 실행됩니다.";
    was_not_stopped = "Nothing was stopped", "정지된 것이 없습니다";

    alarms = "Alarms", "경보";
    no_alarms = "No alarms", "경보 없음";
    running = "On now", "작동 중";
    nothing_runs = "Nothing is on", "작동 중인 장비 없음";
    ends_in(output, time) = "{output}, {time} left", "{output}, {time} 남음";
    state_unknown = "State unknown", "상태를 알 수 없음";
    readings = "Readings", "측정값";
    no_reading = "no reading", "값 없음";
    next_starts = "Next starts", "다음 시작";
    waiting(count) = "Waiting for a decision: {count}. Send /approvals.", "결정을 기다리는 요청 {count}건. /승인을 보내세요.";

    critical_alarm = "Critical alarm", "긴급 경보";
    alarm = "Alarm", "경보";
    information = "Notice", "알림";
    alarm_over = "Its cause is over; please acknowledge", "원인이 해소되었습니다. 확인해 주세요";
    alarm_seen = "Alarm acknowledged", "경보 확인됨";
    alarm_cleared = "Alarm cleared", "경보 해제";
    acknowledge = "Acknowledge", "확인";
}

impl Words {
    /// `locale` is such as `ko-KR`.
    pub fn of_locale(locale: &str) -> Self {
        Self(accepted_language(locale))
    }

    /// An alarm's own sentence is English, so Korean has its kind besides.
    pub fn alarm_kind(self, kind: &str) -> Option<&'static str> {
        Some(match kind {
            _ if self.0 == Language::English => return None,
            "not_obeying" => "장비가 명령을 따르지 않습니다",
            "not_answering" => "장비가 응답하지 않습니다",
            "clock_unverified" => "시계가 확인되지 않았습니다",
            "clock_behind" => "시계가 과거로 돌아갔습니다",
            "storage" => "저장 장치에 문제가 있습니다",
            "stop_button" => "정지 버튼을 읽을 수 없습니다",
            "memory_lost" => "재시작 전의 상태를 읽지 못했습니다",
            "max_on" => "최대 연속 작동 시간에 도달했습니다",
            "went_off_by_itself" => "장비가 저절로 꺼졌습니다",
            "abandoned" => "꺼짐이 확인되지 않은 채 장비 설정이 바뀌었습니다",
            "missed_start" => "예정된 시작을 놓쳤습니다",
            "reservation" => "예약이 실행되지 않았습니다",
            "stale_sensor" => "센서 값이 없어 대체 동작 중입니다",
            "hard_limit" => "온도가 한계를 벗어났습니다",
            "function" => "자동화 기능이 경보를 울렸습니다",
            "dry_run" => "수위가 낮거나 알 수 없습니다",
            "flow" => "유량 이상으로 잠갔습니다",
            "leak" => "누수가 의심됩니다",
            "dose_short" => "공급량이 목표에 못 미쳤습니다",
            "above" => "측정값이 상한을 넘었습니다",
            "below" => "측정값이 하한보다 낮습니다",
            "sensors" => "값을 읽을 수 없는 센서가 있습니다",
            _ => return None,
        })
    }
}
