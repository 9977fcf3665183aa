//! Public services and tables that Headgate knows. docs/sources.md says where these facts come from.

use headgate_store::column::word_enum;

use super::answer::plain;
use super::api::Operation;
use super::{Address, Answer, Fields, SourceError};

word_enum!(Preset, "a preset" {
    OpenMeteo = "open_meteo",
    Ecocrop = "ecocrop",
    SmartFarm = "smartfarmkorea",
    SmartFarmOutdoor = "smartfarmkorea_outdoor",
    SmartFarmLivestock = "smartfarmkorea_livestock",
    Ncpms = "ncpms",
    Nongsaro = "nongsaro",
    Rda = "rda",
});

/// An operation's name, what it gives, and the rest of its address.
type Row = (&'static str, &'static str, &'static str);

const DAILY: &str = "daily=temperature_2m_min,temperature_2m_max,precipitation_sum,shortwave_radiation_sum,et0_fao_evapotranspiration";
const SOIL: &str = "hourly=soil_temperature_6cm,soil_temperature_18cm,soil_moisture_3_to_9cm,soil_moisture_9_to_27cm&forecast_hours=24";

const FARMS: &[Row] = &[
    ("identity", "Farms that share data", "getIdentityDataList/{key}"),
    ("cropping", "A farm's seasons", "getCroppingSeasonDataList/{key}/{userId}"),
    (
        "env",
        "A day of one sensor",
        "getEnvDataList/{key}/{facilityId}/{measDate}/{fldCode}/{sectCode}/{fatrCode}/{itemCode}",
    ),
];
const SEASON: &str = "/{key}/{userId}/{croppingSerlNo}/{startDate}/{endDate}";
const GREENHOUSE_GROWTH: &[Row] = &[
    ("growth_strawberry", "Growth of strawberries", "getStrbCultivateDataList"),
    ("growth_mum", "Growth of chrysanthemums", "getMumCultivateDataList"),
    ("growth_melon", "Growth of Korean melons", "getFruitCultivateDataList"),
    ("growth_other", "Growth of tomatoes, peppers, cucumbers and aubergines", "getCultivateDataList"),
];
const OUTDOOR_GROWTH: &[Row] = &[
    ("growth_garlic", "Growth of garlic", "getGarlicCultivateDataList"),
    ("growth_onion", "Growth of onions", "getOnionCultivateDataList"),
    ("growth_blueberry", "Growth of blueberries", "getBlueberryCultivateDataList"),
];
const LIVESTOCK: &[Row] = &[
    ("dairy_inspection", "Milk tests", "getInspctDataList"),
    ("dairy_robot_milking", "Milking robots", "getMilkingDataList"),
    ("dairy_ict_milking", "Connected parlours", "getIctDataList"),
    ("dairy_ict_group_feed", "Group feeders at parlours", "getIctMkFdDataList"),
    ("dairy_robot_group_feed", "Group feeders at robots", "getRoboMkFdDataList"),
    ("swine_sow", "Sows", "getSowDataList"),
    ("swine_lactating_feed", "Feed of nursing sows", "getMoPigDataList"),
    ("swine_lactating_feed_breeding", "Feed and breeding of nursing sows", "getMoPigFdBrdDataList"),
    ("poultry_daily", "Daily laying", "getLayingDataList"),
    ("hanwoo_epd", "Breeding values of cattle", "getCowDataList"),
    ("hanwoo_grading", "Carcass grades", "getShipmntDataList"),
];
const NCPMS: &[Row] = &[
    ("diseases", "Diseases, by Korean names", "SVC01&cropName={cropName}&sickNameKor={sickNameKor}"),
    ("disease", "Symptoms and control of one", "SVC05&sickKey={sickKey}"),
    ("pests", "Pests, by Korean names", "SVC03&cropName={cropName}&insectKorName={insectKorName}"),
    ("pest", "Damage and control of one", "SVC07&insectKey={insectKey}"),
];
const NONGSARO: &[Row] = &[
    ("crop_groups", "Groups of crops", "workScheduleGrpList?apiKey={key}"),
    ("work_plans", "A group's crops", "workScheduleLst?apiKey={key}&kidofcomdtySeCode={kidofcomdtySeCode}"),
    ("work_plan", "One crop's yearly work", "workScheduleDtl?apiKey={key}&cntntsNo={cntntsNo}"),
];

const RDA_MODELS: &[Row] = &[
    (
        "tomato",
        "Best climate by stage. fcltyTyCode: FS_BD film, FS_UY glass. grwhStepCode: 1 early, 21 Sep-Oct, 22 Nov-Dec, \
         23 Jan-Feb, 24 Mar-Jun, 3 late",
        "SmartFarmMdl/tmtGrwtrqst",
    ),
    (
        "strawberry",
        "Best climate by stage. fcltyTyCode: FS_SI. grwhStepCode: 1 first buds, 2 first harvest, 3 to 6 Dec to Mar, \
         7 late",
        "SmartFarmMdl/stbGrwtrqst",
    ),
    (
        "paprika",
        "Best climate by stage. fcltyTyCode: FS_P or FS_C summer, FS_W winter. grwhStepCode: 1 early to 7 late",
        "SmartFarmMdl/ppkGrwrqst",
    ),
];
const RDA_FARMS: &[Row] =
    &[("farm_climate", "The climate at a leading farm, by a code such as S17", "SmartFarmdata/envdatarqst")];

/// SmartFarmKorea gives only the code. Others are shown without a name.
const CROPS: &[(&str, &str)] = &[
    ("061400", "감귤 (mandarin)"),
    ("061500", "만감류 (late citrus)"),
    ("065900", "블루베리 (blueberry)"),
    ("080200", "참외 (Korean melon)"),
    ("080300", "토마토 (tomato)"),
    ("080400", "딸기 (strawberry)"),
    ("080600", "방울토마토 (cherry tomato)"),
    ("090100", "오이 (cucumber)"),
    ("150400", "고추 (pepper)"),
];

impl Preset {
    pub fn needs_key(self) -> bool {
        !matches!(self, Self::OpenMeteo | Self::Ecocrop)
    }

    pub fn attribution(self) -> &'static str {
        match self {
            Self::OpenMeteo => "Weather data by Open-Meteo.com (CC BY 4.0)",
            Self::Ecocrop => "FAO ECOCROP (CC BY 4.0)",
            Self::SmartFarm | Self::SmartFarmOutdoor | Self::SmartFarmLivestock => {
                "스마트팜코리아, 농림수산식품교육문화정보원"
            }
            Self::Ncpms => "국가농작물병해충관리시스템 (NCPMS), 농촌진흥청",
            Self::Nongsaro => "농사로, 농촌진흥청",
            Self::Rda => "스마트팜 생산성 향상 모델, 농촌진흥청",
        }
    }

    /// What it is, and what whoever uses its values must know.
    pub fn caveat(self) -> &'static str {
        match self {
            Self::OpenMeteo => {
                "Modelled weather, soil and ET0, not measurements. Without a key it is for non-commercial use only."
            }
            Self::Ecocrop => {
                "Ranges in which a species can grow, not targets to control to. TOPMN-TOPMX is the best temperature \
                 and TMIN-TMAX the limits (°C); ROPMN-ROPMX and RMIN-RMAX likewise rain (mm), PHOPMN-PHOPMX and \
                 PHMIN-PHMAX pH; GMIN-GMAX is the season in days."
            }
            Self::SmartFarm | Self::SmartFarmOutdoor | Self::SmartFarmLivestock => {
                "What other Korean farms measured, not recommendations."
            }
            Self::Ncpms => {
                "Korea's register of crop diseases and pests. Check a pesticide's label before advising it."
            }
            Self::Nongsaro => "Yearly work plans for Korea's climate.",
            Self::Rda => "Settings drawn from leading Korean greenhouses, for Korea's seasons and varieties.",
        }
    }

    pub fn operations(self, has_key: bool) -> Vec<Operation> {
        let operation = |name, about, address: String| {
            Some(Operation { name, about, address: Address::new(&address).ok()? })
        };
        let under = |start: &str, rows: &[Row], end: &str| -> Vec<Operation> {
            rows.iter()
                .filter_map(|&(name, about, path)| operation(name, about, format!("{start}{path}{end}")))
                .collect()
        };
        let smart_farm = |service: &str, plain: &[Row], ranged: &[Row], range: &str| -> Vec<Operation> {
            let start = format!("https://www.smartfarmkorea.net/Agree_WS/webservices/{service}/");
            under(&start, plain, "").into_iter().chain(under(&start, ranged, range)).collect()
        };
        match self {
            Self::OpenMeteo => {
                let plan = if has_key { "customer-" } else { "" };
                let at = "latitude={latitude}&longitude={longitude}&timezone=auto&apikey={key}";
                let forecast = format!("https://{plan}api.open-meteo.com/v1/forecast?{at}");
                let archive = format!("https://{plan}archive-api.open-meteo.com/v1/archive?{at}");
                let operations = [
                    operation(
                        "forecast",
                        "Daily weather and ET0",
                        format!("{forecast}&{DAILY}&forecast_days={{forecast_days}}"),
                    ),
                    operation("soil", "Soil warmth and moisture for 24 hours", format!("{forecast}&{SOIL}")),
                    operation(
                        "history",
                        "Past daily weather and ET0, between two YYYY-MM-DD dates",
                        format!("{archive}&{DAILY}&start_date={{start_date}}&end_date={{end_date}}"),
                    ),
                ];
                operations.into_iter().flatten().collect()
            }
            Self::Ecocrop => Vec::new(),
            Self::SmartFarm => smart_farm("ProvideRestService", FARMS, GREENHOUSE_GROWTH, SEASON),
            Self::SmartFarmOutdoor => smart_farm("OutdoorFarmRest", FARMS, OUTDOOR_GROWTH, SEASON),
            Self::SmartFarmLivestock => {
                smart_farm("StockRestService", &[], LIVESTOCK, "/{key}/{startDate}/{endDate}")
            }
            Self::Ncpms => under(
                "https://ncpms.rda.go.kr/npmsAPI/service?apiKey={key}&serviceType=AA001&serviceCode=",
                NCPMS,
                "",
            ),
            Self::Nongsaro => under("http://api.nongsaro.go.kr/service/farmWorkingPlanNew/", NONGSARO, ""),
            Self::Rda => {
                let start = "https://apis.data.go.kr/1390000/";
                let query =
                    |own| format!("?serviceKey={{key}}&returnType=xml&pageSize=100&pageNo={{pageNo}}&{own}");
                let models =
                    under(start, RDA_MODELS, &query("fcltyTyCode={fcltyTyCode}&grwhStepCode={grwhStepCode}"));
                let farms = under(start, RDA_FARMS, &query("searchFrmhsCode={searchFrmhsCode}"));
                models.into_iter().chain(farms).collect()
            }
        }
    }

    /// The Korean services answer a wrong key with status 200, and a code where the rows should be.
    pub(super) fn interpret(self, mut answer: Answer) -> Result<Answer, SourceError> {
        let field = |row: &Fields, names: [&str; 4]| {
            let found = names.iter().find_map(|name| row.get(*name).filter(|value| !value.is_null()));
            found.map(plain).filter(|text| !text.is_empty())
        };
        let code = |row: &Fields| field(row, ["statusCode", "errorCode", "resultCode", "returnReasonCode"]);
        // That code stands for "no data".
        answer.rows.retain(|row| code(row).as_deref() != Some("03"));
        for row in &mut answer.rows {
            if let Some(code) = code(row).filter(|code| code != "00") {
                let message = field(row, ["statusMessage", "errorMsg", "resultMsg", "returnAuthMsg"])
                    .unwrap_or_default();
                return Err(SourceError(
                    format!("the service refused: {code} {message}").chars().take(300).collect(),
                ));
            }
            row.retain(|name, _| !matches!(name.as_str(), "statusCode" | "statusMessage"));
            let crop = CROPS.iter().find(|(code, _)| row.get("itemCode").is_some_and(|item| item == code));
            if let (Some((_, name)), Self::SmartFarm | Self::SmartFarmOutdoor) = (crop, self) {
                row.insert("crop".into(), (*name).into());
            }
        }
        Ok(answer)
    }
}
