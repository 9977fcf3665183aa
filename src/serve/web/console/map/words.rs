use crate::web::console::words;

words! {
    map = "Map", "지도";
    plots = "Plots", "작기";
    programs = "Programs", "프로그램";
    notes = "Notes", "메모";
    notices = "Notices", "공지";
    map_label = "Map of the site. The list below has the same places and devices.", "현장 지도. 같은 장소와 장치가 아래 목록에도 있습니다.";
    nothing_drawn = "Nothing is drawn yet. Import a GeoJSON file, or place a device.", "아직 그려진 것이 없습니다. GeoJSON 파일을 가져오거나 장치를 배치하세요.";
    zoom_in = "Zoom in", "확대";
    zoom_out = "Zoom out", "축소";
    no_place = "In no place", "장소 미지정";
    no_reading = "No fresh reading", "최신 값 없음";
    not_placed = "not on the map", "지도에 없음";
    find(name) = "Show {name} on the map", "지도에서 {name} 보기";
    other_shapes = "Equipment and landmarks", "설비와 표지";
    place_device = "Place a device", "장치 배치";
    place_hint = "Tap the map where it is, or type its position.", "지도에서 위치를 누르거나 좌표를 입력하세요.";
    use_centre = "Use the map's centre", "지도 중심 사용";
    device = "Device", "장치";
    latitude = "Latitude", "위도";
    longitude = "Longitude", "경도";
    import = "Import GeoJSON", "GeoJSON 가져오기";
    export = "Export", "내보내기";
    file = "File", "파일";
    merge = "Keep the shapes that the file does not have", "파일에 없는 도형은 그대로 두기";
    not_text = "That file is not text in UTF-8. Save it as GeoJSON.", "UTF-8 텍스트 파일이 아닙니다. GeoJSON으로 저장하세요.";
    remove_shape = "Remove a shape", "도형 삭제";
    shape = "Shape", "도형";
    preview = "Preview", "미리 보기";
    save = "Save", "저장";
    saved = "Saved", "저장했습니다";
    cancel = "Cancel", "취소";
    edit = "Edit", "편집";
    delete = "Delete", "삭제";
    delete_question(name) = "Delete {name} for good?", "{name}을(를) 완전히 삭제할까요?";
    name = "Name", "이름";
    may_not_edit = "Your role cannot change this.", "이 역할로는 변경할 수 없습니다.";

    layers = "Map layers", "지도 레이어";
    layers_hint = "Without an active layer, the map asks no other host for anything. With one, each browser that opens the map fetches tiles from that address, and so tells it where the site is.",
        "활성 레이어가 없으면 지도는 외부에 아무것도 요청하지 않습니다. 활성화하면 지도를 여는 브라우저가 그 주소에서 타일을 받으므로 현장 위치가 전달됩니다.";
    no_layers = "There is no layer.", "레이어가 없습니다.";
    add_layer = "Add a layer", "레이어 추가";
    kind = "Type", "종류";
    other_tiles = "Other tiles", "기타 타일";
    address = "Address, for other tiles", "주소(기타 타일)";
    credit = "Credit", "출처 표시";
    active = "Active", "활성";
    inactive = "Inactive", "비활성";
    activate = "Activate", "활성화";
    deactivate = "Deactivate", "비활성화";
    has_key = "Not drawn here, since a browser would show its key.", "키가 브라우저에 노출되므로 여기서는 그리지 않습니다.";

    no_plots = "There is no plot. A plot is one growing period of a crop in one place.", "작기가 없습니다. 작기는 한 장소에서 한 작물을 기르는 한 번의 기간입니다.";
    new_plot = "New plot", "새 작기";
    growing = "Growing", "진행 중";
    with_ended = "With those that are over", "끝난 작기 포함";
    over = "Over", "종료";
    not_begun = "Not begun", "시작 전";
    crop = "Crop", "작물";
    variety = "Variety", "품종";
    place = "Place", "장소";
    started = "Start", "시작일";
    expected_end = "Expected end", "종료 예정일";
    ended = "Ended", "종료일";
    program = "Program", "프로그램";
    none = "None", "없음";
    auto_advance = "Follow the calendar, without waiting for each stage to be confirmed", "단계 확인 없이 일정대로 진행";
    day(number) = "Day {number}", "{number}일째";
    days(count) = "{count} days", "{count}일";
    stage_due = "A stage is due", "단계 확인 필요";
    stages = "Stages", "생육 단계";
    stage = "Stage", "단계";
    no_stages = "It has no stages, since it follows no program.", "프로그램이 없어 단계가 없습니다.";
    current = "Now", "현재";
    past = "Done", "완료";
    due = "Due", "예정일 도래";
    confirm = "It has begun", "시작 확인";
    begun_on = "Begun on", "실제 시작일";
    reschedule = "Move", "일정 변경";
    new_start = "New start", "새 시작일";
    undo = "Undo the last confirmation", "마지막 확인 취소";
    targets = "Targets", "목표값";
    steers(names) = "They steer {names}.", "{names}이(가) 이 목표값을 따릅니다.";
    unreviewed = "Its program has a version that no person has reviewed, and that steers nothing yet.", "프로그램에 아직 검토되지 않은 버전이 있으며, 검토 전에는 적용되지 않습니다.";
    temp_day = "Day, °C", "주간(°C)";
    temp_night = "Night, °C", "야간(°C)";
    humidity = "Humidity, %", "습도(%)";
    recent = "The last two weeks", "최근 2주";
    measurement = "Measurement", "측정값";
    lowest = "Lowest", "최저";
    mean = "Mean", "평균";
    highest = "Highest", "최고";
    end_plot = "End it", "작기 종료";
    reason = "Reason", "사유";
    harvested = "Harvested", "수확";
    failed = "Failed", "실패";
    replaced = "Replaced", "교체";
    removed = "Removed", "철거";
    journals = "Journals", "재배 일지";
    new_journal = "Make a journal", "일지 만들기";
    first_day = "First day", "첫날";
    last_day = "Last day", "마지막 날";
    being_built = "Being built", "만드는 중";
    by_day = "Days", "일별";
    by_week = "Weeks", "주별";
    by_month = "Months", "월별";
    in_all = "In all", "전체";
    degree_days(count) = "{count} degree days", "적산 온도 {count}";
    ran(count, minutes) = "{count} ×, {minutes} min", "{count}회, {minutes}분";
    journal_is_cut = "There is more than fits here. Choose longer periods.", "내용이 많아 일부만 표시합니다. 더 긴 단위를 선택하세요.";

    no_programs = "There is no program. A program is a crop's stages, with their lengths and targets.", "프로그램이 없습니다. 프로그램은 작물의 단계별 기간과 목표값입니다.";
    new_program = "New program", "새 프로그램";
    by_assistant = "Written by an assistant", "AI가 작성";
    needs_review = "Waits for review", "검토 대기";
    reviewed(by, time) = "Last reviewed by {by}, {time}", "{by} 검토, {time}";
    used_by(names) = "Used by {names}", "사용 중: {names}";
    source = "Where the figures come from", "수치의 출처";
    length = "Days", "기간(일)";
    guidance = "Guidance", "관리 지침";
    base_temp = "Base temperature for degree days, °C", "적산 온도 기준(°C)";
    review_hint = "This version steers nothing until a person accepts it. Check its figures: they may be made up.",
        "이 버전은 사람이 승인하기 전에는 적용되지 않습니다. 지어낸 수치일 수 있으니 확인하세요.";
    accept(version) = "Accept version {version}", "버전 {version} 승인";
    add_stage = "Add a stage", "단계 추가";
    stages_hint = "Only the last stage may have no length.", "마지막 단계만 기간을 비울 수 있습니다.";
    follows_curve(names) = "These follow a curve by the plot's day, which comes before the stages' figures: {names}", "다음 항목은 단계별 수치보다 우선하는 일자별 곡선을 따릅니다: {names}";
}

impl Words {
    /// A program's own targets keep their keys.
    pub fn target(self, key: &str) -> String {
        match key {
            "temp_day" => self.temp_day(),
            "temp_night" => self.temp_night(),
            "rh" => self.humidity(),
            "vpd" => "VPD, kPa".to_owned(),
            "co2" => "CO₂, ppm".to_owned(),
            "dli" => "DLI, mol/m²/d".to_owned(),
            own => own.to_owned(),
        }
    }
}
