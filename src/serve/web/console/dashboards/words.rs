//! The fixed texts of dashboards.

use headgate_records::dashboards::WidgetType;

crate::web::console::words! {
    today = "Today", "오늘";
    new_tab = "+ Dashboard", "+ 대시보드";
    new_dashboard = "New dashboard", "새 대시보드";
    about = "A dashboard shows the readings, controls and lists that you choose. Everyone at this site sees it.",
        "대시보드에는 원하는 측정값, 제어, 목록을 모아 둘 수 있습니다. 이 현장의 모든 사용자가 봅니다.";
    name = "Name", "이름";
    name_hint = "If it is empty, the name of what it shows", "비워 두면 표시하는 대상의 이름을 씁니다";
    create = "Create", "만들기";
    edit = "Edit", "편집";
    done = "Done", "완료";
    save = "Save", "저장";
    cancel = "Cancel", "취소";
    rename = "Rename", "이름 바꾸기";
    delete = "Delete", "삭제";
    delete_dashboard = "Delete the dashboard", "대시보드 삭제";
    delete_question(name) = "Delete {name}?", "{name}을(를) 삭제할까요?";
    add_widget = "Add a widget", "위젯 추가";
    no_widgets = "This dashboard has no widgets yet.", "이 대시보드에는 아직 위젯이 없습니다.";
    earlier(name) = "Move {name} earlier", "{name} 앞으로 옮기기";
    later(name) = "Move {name} later", "{name} 뒤로 옮기기";
    width_of(name) = "Width of {name}", "{name} 너비";
    options = "Options", "설정";
    gone = "What this showed has been removed.", "표시하던 대상이 삭제되었습니다.";
    nothing = "Nothing yet.", "아직 없습니다.";
    pinned = "Pinned", "고정됨";
    advice = "Advice", "조언";
    accept = "Accept", "수락";
    reject = "Reject", "거절";
    measurement = "Measurement", "측정 항목";
    measurements = "Measurements, up to 8", "측정 항목 (최대 8개)";
    least = "Low end of the scale", "눈금 최솟값";
    most = "High end of the scale", "눈금 최댓값";
    hours = "Hours shown", "표시 기간(시간)";
    place = "Place", "장소";
    whole_site = "The whole site", "현장 전체";
    limit = "Rows at most", "최대 줄 수";
    with_advice = "Show pending advice too", "검토 전 조언도 표시";
    reading = "Reading", "측정값";
    gauge = "Gauge", "게이지";
    graph = "Graph", "그래프";
    output = "Output", "출력 장치";
    sequence = "Sequence", "시퀀스";
    notes = "Notes", "메모";
    notices = "Notice board", "공지";
    alarms = "Alarms", "경보";
    approvals = "Requests", "승인 요청";
}

impl Words {
    pub fn kind(self, kind: WidgetType) -> String {
        match kind {
            WidgetType::Reading => self.reading(),
            WidgetType::Gauge => self.gauge(),
            WidgetType::Graph => self.graph(),
            WidgetType::Output => self.output(),
            WidgetType::Sequence => self.sequence(),
            WidgetType::Notes => self.notes(),
            WidgetType::Notices => self.notices(),
            WidgetType::Alarms => self.alarms(),
            WidgetType::Approvals => self.approvals(),
        }
    }
}
