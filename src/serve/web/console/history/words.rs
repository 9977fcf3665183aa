use crate::web::console::words;

words! {
    history = "History", "기록";
    charts = "Charts", "차트";
    usage = "Water and energy", "물과 에너지";
    period = "Period", "기간";
    hours(count) = "{count} h", "{count}시간";
    days(count) = "{count} d", "{count}일";
    year = "1 y", "1년";
    earlier = "Earlier", "이전 기간";
    later = "Later", "다음 기간";
    zoom_in = "Zoom in", "확대";
    zoom_out = "Zoom out", "축소";
    how_to_zoom = "Drag across a chart to zoom in. On a chart, the arrow keys move, and + and − zoom. A band is the range from lowest to highest.",
        "차트를 가로로 끌면 확대됩니다. 차트에서 화살표 키로 이동하고 +, − 키로 확대·축소합니다. 옅은 띠는 최저~최고 범위입니다.";
    choose = "Choose what to show", "표시할 항목 선택";
    at_most(count) = "{count} at most", "최대 {count}개";
    measurements = "Measurements", "측정값";
    outputs = "Runs of", "가동 기록";
    first_day = "First day", "시작일";
    last_day = "Last day", "종료일";
    show = "Show", "보기";
    nothing_chosen = "There is nothing to show. Choose a sensor or an output.", "표시할 항목이 없습니다. 센서나 출력을 선택하세요.";
    no_samples = "Nothing was recorded in this period.", "이 기간에 기록된 값이 없습니다.";
    not_loaded = "The chart could not be loaded.", "차트를 불러오지 못했습니다.";
    bad_period = "That period cannot be shown. It must end after it begins.", "표시할 수 없는 기간입니다. 종료가 시작보다 뒤여야 합니다.";
    runs = "Runs", "가동";
    shade_hint = "A ticked output is shaded in the charts.", "선택한 출력은 차트에 음영으로 표시됩니다.";
    ran(count, time) = "{count} ×, {time} in all", "{count}회, 총 {time}";
    step(time) = "a point every {time}", "{time} 간격";
    as_table = "As a table", "표로 보기";
    as_chart = "As a chart", "차트로 보기";
    samples_csv = "Samples (CSV)", "측정값(CSV)";
    runs_csv = "Runs (CSV)", "가동 기록(CSV)";
    time = "Time", "시각";
    table_hint = "Each is the mean, and where they differ, the lowest and highest.", "평균값이며, 차이가 있으면 최저~최고를 함께 표시합니다.";

    place = "Place", "장소";
    whole_site = "The whole site", "전체";
    last_day_long = "The last 24 hours", "최근 24시간";
    last_days(count) = "The last {count} days", "최근 {count}일";
    water = "Water", "물";
    energy = "Energy", "에너지";
    metered = "by meter", "계량값";
    estimated = "estimated from run times", "가동 시간으로 추정";
    not_known = "Not known: there is no meter, stated flow or rated power.", "계량기, 유량, 정격 전력이 없어 알 수 없습니다.";
    coverage(percent) = "read for {percent} % of the time", "기간의 {percent}%만 측정";
    by_zone = "By zone", "구역별";
    zone = "Zone", "구역";
    run_time = "Time on", "가동 시간";
    litres = "Litres", "리터";
    nothing_ran = "Nothing ran in this period.", "이 기간에 가동한 출력이 없습니다.";
    estimate_hint = "≈ marks an estimate: the time on, times the flow or the rated power.", "≈ 표시는 가동 시간에 유량이나 정격 전력을 곱한 추정값입니다.";
}
