//! The fixed texts of the approval pages.

crate::web::console::words! {
    requests = "Requests", "요청";
    request = "Request", "요청";
    nothing_waits = "Nothing is waiting", "대기 중인 요청이 없습니다";
    about_requests = "When an assistant asks to move or change something, it waits here for a person.",
        "AI가 장비 작동이나 설정 변경을 요청하면 여기에서 사람의 결정을 기다립니다.";
    to_today = "See what is running", "작동 상태 보기";
    moves_equipment = "Moves equipment", "장비 작동";
    left(time) = "{time} left to decide", "{time} 안에 결정";
    asked_by(assistant, user, time) = "Asked at {time} by {assistant}, an assistant of {user}",
        "{time}에 {user} 님의 AI {assistant}에서 요청";
    claim = "The assistant says (not checked)", "AI의 설명 (확인되지 않음)";
    approve = "Approve", "승인";
    reject = "Reject", "거부";
    edit = "Edit", "수정";
    select = "Select", "선택";
    approve_selected = "Approve selected", "선택 항목 승인";
    reject_selected = "Reject selected", "선택 항목 거부";
    select_some(most) = "Select from 1 to {most} requests.", "요청을 1건에서 {most}건까지 선택하세요.";
    confirm_title = "Move equipment now?", "지금 장비를 작동할까요?";
    confirm_text = "This takes effect at once. Make sure that nobody is in the way.",
        "즉시 실행됩니다. 주변에 사람이 없는지 확인하세요.";
    confirm = "Yes, do it now", "예, 지금 실행";
    cancel = "Go back", "돌아가기";
    outcomes = "Outcome", "결과";
    done(user) = "Approved by {user}, and done", "{user} 님이 승인하여 실행했습니다";
    done_with_changes(user) = "Edited and approved by {user}, and done", "{user} 님이 수정 후 승인하여 실행했습니다";
    failed(user) = "Approved by {user}, but not carried out", "{user} 님이 승인했지만 실행되지 않았습니다";
    unconfirmed(user) = "Approved by {user}, but not confirmed. Check the equipment",
        "{user} 님이 승인했지만 적용 여부를 확인하지 못했습니다. 장비 상태를 확인하세요";
    rejected(user) = "Rejected by {user}", "{user} 님이 거부했습니다";
    expired = "Expired: nobody decided in time", "만료됨: 시간 안에 결정하지 않았습니다";
    void = "Void: its target, or the assistant's rights, changed", "무효: 대상이나 AI의 권한이 바뀌었습니다";
    all_requests = "All requests", "모든 요청";
    edit_title = "Edit the request", "요청 수정";
    edit_text = "You will see what the edit does before you approve it. An empty field is left out.",
        "승인하기 전에 수정한 결과를 먼저 보여 드립니다. 비워 둔 칸은 빠집니다.";
    preview = "Show what it would do", "결과 미리 보기";
    edited_title = "Your edit", "수정한 요청";
    instead_of = "The assistant asked for", "AI가 요청한 내용";
}
