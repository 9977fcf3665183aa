use super::{assert_fault, sample};
use crate::Fault;
use crate::driver::bench::sensor;
use crate::pi::PiAddress;
use crate::pi::one_wire::Probes;

const ID: &str = "28-0316a2794bff";

/// Asks for `wanted` on a bus that has the probe [`ID`].
async fn read(wanted: &str, text: &str) -> Result<f64, Fault> {
    let devices = tempfile::tempdir().unwrap();
    std::fs::create_dir(devices.path().join(ID)).unwrap();
    std::fs::write(devices.path().join(ID).join("w1_slave"), text).unwrap();
    let sensor = sensor("ds18b20", PiAddress::OneWire { id: wanted.to_owned() });
    sample(Probes { devices: devices.path().into() }, sensor).await.remove(0)
}

async fn probe(bytes: &str, verdict: &str, thousandths: i32) -> Result<f64, Fault> {
    read(ID, &format!("{bytes} : crc={} {verdict}\n{bytes} t={thousandths}\n", &bytes[24..])).await
}

#[tokio::test]
async fn a_probe_reads_above_and_below_zero_and_at_a_true_85() {
    assert_eq!(probe("72 01 4b 46 7f ff 0e 10 57", "YES", 23125).await, Ok(23.125));
    assert_eq!(probe("5e ff 4b 46 7f ff 02 10 b6", "YES", -10125).await, Ok(-10.125));
    assert_eq!(probe("50 05 4b 46 7f ff 10 10 bd", "YES", 85000).await, Ok(85.0));
}

#[tokio::test]
async fn what_only_looks_like_a_temperature_is_a_fault() {
    assert_fault(&probe("50 05 4b 46 7f ff 0c 10 1c", "YES", 85000).await, "power-on");
    assert_fault(&probe("00 00 00 00 00 00 00 00 00", "YES", 0).await, "held low");
    assert_fault(&probe("ff ff ff ff ff ff ff ff ff", "NO", 23125).await, "checksum");
    assert_fault(&probe("ff 07 4b 46 7f ff 01 10 2f", "YES", 127_937).await, "outside its range");
    assert_fault(&read(ID, "").await, "no temperature");
}

#[tokio::test]
async fn a_missing_probe_names_those_that_are_there() {
    assert_fault(&read("28-000000000001", "").await, &format!("not on the bus, which has {ID}"));
}
