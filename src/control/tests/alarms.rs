use headgate_hal::Fault;
use headgate_site::testing::load;
use headgate_site::{MeasurementRef, Severity, Site};

use super::rig::Rig;
use super::sites::person;
use super::time;
use crate::{
    AlarmKind, AlarmNumber, Event, Happening, Memory, Order, Quality, Refusal, Sample, Stop, StopScope,
    Voucher,
};

const HOT: &str = "above = 35, hysteresis = 2";

/// Forty air sensors, `S0` and on, that are stale after 30 s, and an alarm on the last one's temperature.
fn text(rule: &str) -> String {
    let sensor = |n| {
        format!(
            "[board.b{n}]\nprofile = 'sim-air'\n[[input]]\nname = 'S{n}'\nboard = 'b{n}'\nevery = '10s'\n"
        )
    };
    let sensors: String = (0..40).map(sensor).collect();
    format!(
        "name = 'T'\ntimezone = 'UTC'\nalarm = [{{ name = 'Heat', reading = 'S39.temperature', {rule} }}]\n{sensors}"
    )
}

fn rig(rule: &str) -> Rig {
    Rig::new(load(&text(rule), &Site::default()))
}

impl Rig {
    fn sample(&mut self, temperature: impl Fn(usize) -> Option<Result<f64, Fault>>) {
        let inputs = self.site.inputs.iter().enumerate();
        let samples = inputs
            .filter_map(|(n, input)| Some(Sample { input: input.id, values: vec![temperature(n)?; 2] }));
        self.tell(Event::Samples(samples.collect()));
    }

    /// Every sensor says this each 10 s.
    fn reads(&mut self, value: f64, lasting: &str) {
        self.reads_each(|_| Some(Ok(value)), lasting);
    }

    fn reads_each(&mut self, temperature: impl Fn(usize) -> Option<Result<f64, Fault>>, lasting: &str) {
        for _ in 0..time(lasting).as_secs() / 10 {
            self.sample(&temperature);
            self.wait("10s");
        }
    }

    fn news(&mut self) -> Vec<String> {
        self.entries.drain(..).map(|entry| entry.what.to_string()).collect()
    }

    fn kinds(&self) -> Vec<String> {
        self.alarms().into_iter().map(AlarmKind::word).collect()
    }

    fn try_acknowledge(&mut self, only: Option<u64>) -> Result<(), Refusal> {
        self.order(Order::Acknowledge { only: only.map(AlarmNumber), by: person() })
    }
}

#[test]
fn a_reading_turns_stale_at_its_maximum_age_with_a_wake_up() {
    let mut rig = rig(HOT);
    let of = MeasurementRef { input: rig.site.inputs[39].id, measurement: "humidity".into() };
    let quality = |rig: &Rig| rig.controller().reading(&of, rig.clocks().mono).unwrap().quality;
    assert_eq!(quality(&rig), Quality::Unknown);
    let before = rig.controller().clone();
    rig.sample(|n| Some(Ok(n as f64 / 2.0)));
    assert_eq!((rig.controller().value(&of), before.value(&of)), (Some(19.5), None));
    assert_eq!(rig.controller().wake_at(), Some(rig.clocks().mono + time("30s")));
    rig.wait("29s");
    assert_eq!(quality(&rig), Quality::Good);
    rig.wait("1s");
    assert_eq!((quality(&rig), rig.controller().value(&of)), (Quality::Stale, None));
    rig.sample(|_| Some(Err(Fault::Timeout)));
    assert_eq!((quality(&rig), rig.controller().value(&of)), (Quality::Fault, None));
}

#[test]
fn a_threshold_waits_out_its_delay_and_clears_past_its_hysteresis() {
    let mut rig = rig("above = 35, below = 2, hysteresis = 2, delay = '1m'");
    rig.reads(35.0, "2m");
    rig.reads(36.0, "50s");
    rig.reads(34.0, "10s");
    rig.reads(36.5, "50s");
    assert_eq!(rig.news(), [""; 0]);
    rig.wait("10s");
    assert_eq!(rig.news(), ["Alarm: Heat: S39 temperature reached 36.5 °C, above 35 °C."]);
    rig.reads(33.1, "5m");
    assert_eq!(rig.kinds(), ["above"]);
    rig.reads(33.0, "10s");
    assert_eq!(rig.kinds(), [""; 0]);
    rig.reads(40.0, "2m");
    rig.reads(-1.0, "2m");
    assert_eq!(rig.kinds(), ["below"]);
}

#[test]
fn a_flaky_sensor_does_not_put_an_alarm_off() {
    let mut rig = rig("above = 35, delay = '1m'");
    for _ in 0..4 {
        rig.reads(40.0, "10s");
        rig.reads_each(|_| Some(Err(Fault::Timeout)), "10s");
    }
    assert_eq!(rig.kinds(), ["above"]);
}

#[test]
fn neither_a_fault_nor_silence_nor_a_restart_clears_an_alarm() {
    let mut rig = rig("above = 35, severity = 'critical'");
    rig.reads(40.0, "10s");
    rig.reads_each(|n| Some(if n == 39 { Err(Fault::Timeout) } else { Ok(20.0) }), "5m");
    assert_eq!(rig.news()[1..], ["Alarm: S39 gives no good reading."]);
    assert_eq!(rig.controller().alarms()[1].severity, Severity::Critical);
    rig.crash_for("1m");
    rig.reads_each(|n| (n < 39).then_some(Ok(20.0)), "20m");
    assert_eq!((rig.kinds(), rig.news()), (vec!["above".to_owned(), "sensors".to_owned()], vec![]));
    rig.reads(20.0, "10s");
    assert_eq!(rig.kinds(), [""; 0]);
}

#[test]
fn a_dropped_bus_is_one_alarm_and_a_later_loss_is_still_told() {
    let mut rig = rig(HOT);
    rig.wait("40s");
    rig.reads(20.0, "1m");
    rig.reads_each(|n| (n >= 15).then_some(Ok(20.0)), "20s");
    rig.reads_each(|n| Some(if n >= 30 { Ok(20.0) } else { Err(Fault::Timeout) }), "5m");
    assert_eq!(rig.news(), ["Alarm: 30 sensors give no good reading, among them S0, S1, S2, S3, S4."]);
    rig.reads_each(|n| (n != 7 && n != 33).then_some(Ok(20.0)), "1h");
    assert_eq!(rig.news(), ["Alarm: 2 sensors give no good reading: S7, S33."]);
    assert_eq!(rig.kinds(), ["sensors"]);
}

#[test]
fn a_latched_alarm_outlasts_its_cause_and_a_restart_until_it_is_acknowledged() {
    let mut rig = rig("above = 35, below = 2, latch = true");
    rig.reads(40.0, "10s");
    rig.reads(0.0, "10s");
    rig.crash_for("1m");
    assert_eq!(rig.try_acknowledge(Some(3)), Err(Refusal::Gone));
    rig.try_acknowledge(Some(1)).unwrap();
    assert_eq!(rig.kinds(), ["below"]);
    rig.try_acknowledge(None).unwrap();
    rig.reads(0.0, "1m");
    assert_eq!(rig.kinds(), ["below"], "an acknowledgement does not end the frost");
    rig.reads(10.0, "10s");
    assert_eq!(rig.kinds(), [""; 0]);

    rig.news();
    [40.0, 20.0, 41.0].into_iter().for_each(|value| rig.reads(value, "10s"));
    let raised = rig.entries.iter().filter_map(|entry| match &entry.what {
        Happening::AlarmRaised(alarm) => Some(alarm.number.0),
        _ => None,
    });
    assert_eq!(raised.collect::<Vec<_>>(), [3, 3], "a cause that comes back is told again");
}

#[test]
fn an_edit_is_judged_at_once_and_a_forecast_loses_no_sensor() {
    let mut rig = rig(HOT);
    rig.reads(30.0, "10s");
    rig.change(|site| load(&text("above = 25, latch = true"), &site));
    assert_eq!(rig.kinds(), ["above"]);
    rig.change(|site| load(&text("below = 2"), &site));
    assert_eq!(rig.kinds(), [""; 0]);
    let mut forecast = rig.forecast();
    forecast.run_for(time("1h"));
    assert_eq!(forecast.entries, []);
}

#[test]
fn an_incident_from_before_the_start_is_told_once() {
    let mut rig = rig(HOT);
    let stop = Stop { scope: StopScope::Water, by: person(), since: rig.wall() };
    rig.crash();
    rig.disk.memory = Memory::halted(stop, Some((AlarmKind::MemoryLost, "Lost.".into())), &[]);
    rig.start(Some(Voucher::Ntp));
    rig.crash_for("1s");
    assert_eq!(rig.kinds(), ["memory_lost"]);
    assert_eq!(rig.news().iter().filter(|line| *line == "Alarm: Lost.").count(), 1);
}

#[test]
fn an_assistant_learns_nothing_of_a_hidden_sensor() {
    let mut rig = Rig::new(load(&(text(HOT) + "is_ai_enabled = false"), &Site::default()));
    rig.reads(40.0, "10s");
    rig.reads_each(|n| (n < 38).then_some(Ok(20.0)), "2m");
    assert_eq!(rig.kinds(), ["above", "sensors"]);
    let view = rig.controller().narrowed_to(rig.site.for_assistants().into());
    let messages: Vec<_> = view.alarms().iter().map(|alarm| alarm.message.as_str()).collect();
    assert_eq!(messages, ["S38 gives no good reading."]);
}
