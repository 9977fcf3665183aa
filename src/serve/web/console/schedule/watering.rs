//! A sequence's irrigation keys, as fields. `litres` is with the steps.

use headgate_site::{OutputKind, Site};

use super::settings::Shape::{Date, Group, Number, One, Text, Texts};
use super::settings::{Choices, Setting, Shape, named, sensors};
use crate::web::console::{Person, words};

words! {
    budget = "Water budget, %", "관수 비율(%)";
    days_of_month = "Days of the month", "날짜 조건";
    odd = "Odd days", "홀수 날";
    even = "Even days", "짝수 날";
    every_days = "Every so many days", "며칠마다";
    first_day = "Counted from", "기준일";
    season = "Season", "운영 기간";
    start_at = "Or start at", "시작 기준(해)";
    finish_by = "Or finish by", "완료 기준";
    no_water = "No watering during", "관수 금지 시간";
    shortest_run = "Skip steps shorter than", "최소 가동 시간";
    cycle = "Longest cycle", "1회 최대 관수";
    soak = "Soak between cycles", "스며드는 시간";
    rain_skip = "Skip after rain", "비가 오면 건너뛰기";
    sensor = "Sensor", "센서";
    mm = "Rain, mm", "강우량(mm)";
    within = "Within", "집계 기간";
    soil_skip = "Skip while the soil is wet", "토양이 젖어 있으면 건너뛰기";
    above = "Wet above", "이 값보다 높으면";
    below = "Or wet below", "또는 이 값보다 낮으면";
    inject = "Inject feed", "양액 주입";
    doser = "Doser", "주입기";
    ml_per_litre = "mL for each litre", "리터당 mL";
    flush = "Flush for", "세척 시간";
    by_radiation = "Start by radiation", "일사량 비례 관수";
    sum = "Sum, J/cm²", "적산 일사량(J/cm²)";
    min_gap = "Shortest gap", "최소 간격";
    max_gap = "Longest gap", "최대 간격";
    balance = "Water balance (ET0)", "물수지(ET0)";
    mm_per_hour = "Zones put down, mm/h", "살수 강도(mm/h)";
    fallback_mm = "ET0 without weather, mm", "기상값이 없을 때 ET0(mm)";
    crop_factor = "Crop factor", "작물 계수";
    start_at_mm = "Water from a deficit of, mm", "관수 시작 부족량(mm)";
    capacity_mm = "Largest deficit, mm", "최대 부족량(mm)";
    elevation = "Elevation, m", "해발 고도(m)";
    wind_height = "Wind sensor's height, m", "풍속계 높이(m)";
    temperature = "Temperature", "온도";
    humidity = "Humidity", "습도";
    wind = "Wind", "풍속";
    radiation = "Radiation", "일사";
    rain = "Rain", "강우";
}

fn setting(key: &str, label: String, shape: Shape, example: &str) -> Setting {
    Setting { key: key.to_owned(), label, hint: example.to_owned(), required: false, shape }
}

pub fn settings(person: &Person, site: &Site) -> Vec<Setting> {
    let t = Words(person.language());
    let number = |key, label| setting(key, label, Number, "");
    let sensors = sensors(&person.formats(), site);
    let sensor = |key, label| setting(key, label, One(sensors.clone()), "");
    let group = |key, label, own| setting(key, label, Group(own), "");
    let dosers = site.outputs.iter().filter(|output| output.kind == OutputKind::Doser);
    let rain_skip =
        vec![sensor("sensor", t.sensor()), number("mm", t.mm()), setting("within", t.within(), Text, "24h")];
    let soil_skip =
        vec![sensor("sensor", t.sensor()), number("above", t.above()), number("below", t.below())];
    let inject = vec![
        setting("doser", t.doser(), One(named(dosers.map(|doser| &doser.name))), ""),
        number("ml_per_litre", t.ml_per_litre()),
        setting("flush", t.flush(), Text, "2m"),
    ];
    let radiation = vec![
        sensor("sensor", t.sensor()),
        number("sum", t.sum()),
        setting("min_gap", t.min_gap(), Text, "20m"),
        setting("max_gap", t.max_gap(), Text, "2h"),
    ];
    let balance = vec![
        number("mm_per_hour", t.mm_per_hour()),
        number("fallback_mm", t.fallback_mm()),
        number("crop_factor", t.crop_factor()),
        number("start_at_mm", t.start_at_mm()),
        number("capacity_mm", t.capacity_mm()),
        number("elevation", t.elevation()),
        number("wind_height", t.wind_height()),
        sensor("temperature", t.temperature()),
        sensor("humidity", t.humidity()),
        sensor("wind", t.wind()),
        sensor("radiation", t.radiation()),
        sensor("rain", t.rain()),
    ];
    vec![
        setting("budget", t.budget(), Number, "0–300"),
        setting(
            "days_of_month",
            t.days_of_month(),
            One(Choices::from_iter([("odd".into(), t.odd()), ("even".into(), t.even())])),
            "",
        ),
        number("every_days", t.every_days()),
        setting("first_day", t.first_day(), Date, ""),
        setting("season", t.season(), Texts, "Apr 1 to Oct 15"),
        setting("start_at", t.start_at(), Text, "sunset + 30m"),
        setting("finish_by", t.finish_by(), Text, "sunrise, 06:00"),
        setting("no_water", t.no_water(), Texts, "10:00 to 18:00"),
        setting("shortest_run", t.shortest_run(), Text, "2m"),
        setting("cycle", t.cycle(), Text, "20m"),
        setting("soak", t.soak(), Text, "1h"),
        group("rain_skip", t.rain_skip(), rain_skip),
        group("soil_skip", t.soil_skip(), soil_skip),
        group("inject", t.inject(), inject),
        group("radiation", t.by_radiation(), radiation),
        group("balance", t.balance(), balance),
    ]
}
