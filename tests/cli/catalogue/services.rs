//! A weather service and SmartFarmKorea, on loopback.

use axum::routing::get;
use serde_json::json;

/// Returns their address.
pub fn start() -> String {
    let hour = |ahead: i64| jiff::Timestamp::now().as_second() + ahead * 3600;
    let forecast = json!({ "hourly": {
        "time": [hour(1), hour(2)], "temperature_2m": [-1.5, 3.0], "relative_humidity_2m": [81, 82],
        "precipitation": [0.4, 0.0], "precipitation_probability": [60, 0], "wind_speed_10m": [2.5, 3.0],
        "wind_direction_10m": [270, 280], "weather_code": [61, 3],
    } });
    let farms = json!([
        { "statusCode": "00", "userId": "PF_1", "addressName": "충남 부여", "itemCode": "080300" },
        { "statusCode": "00", "userId": "PF_2", "addressName": "충남 논산", "itemCode": "080400" },
    ]);
    let routes =
        axum::Router::new().route("/forecast", get(move || std::future::ready(forecast.to_string()))).route(
            "/Agree_WS/webservices/ProvideRestService/getIdentityDataList/a-made-up-key",
            get(move || std::future::ready(farms.to_string())),
        );
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || runtime.block_on(async { axum::serve(listener, routes).await }));
    address
}
