//! A simulated nursery. Its past is made by running its own schedules against the simulator.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use headgate_access::{NewKey, Secret, ToolProfile};
use headgate_control::Commanded;
use headgate_control::forecast::Forecast;
use headgate_engine::Engine;
use headgate_hal::{Hal, Simulator, Switch};
use headgate_site::{LONGEST_RUN, Name, Site, file};
use headgate_store::{self as store, Folder, History, Store};
use jiff::{SignedDuration, Timestamp, ToSpan};
use serde_json::json;

use super::holder::lock_for_daemon;
use super::{Daemon, initialise};

const SITE: &str = include_str!("demo.toml");
const HISTORY: SignedDuration = SignedDuration::from_hours(14 * 24);
/// Tells a demo's folder from a real site's, which a demo must never run or add to.
const MARKER: &str = "demo";

/// Makes the nursery in `path`, or goes on with one that an earlier demo left there. Returns a new key too.
pub async fn start(path: &Path, listen: SocketAddr) -> Result<(Daemon, Secret)> {
    let folder = Folder::new(path);
    let goes_on = folder.database().exists();
    let simulator = if goes_on {
        ensure!(
            path.join(MARKER).exists(),
            "{} holds a real site; give the demo an empty folder, or none",
            path.display()
        );
        Simulator::new(std::time::SystemTime::now())
    } else {
        let site = Arc::new(file::import(SITE, &Site::default())?.site);
        initialise(path, &site)?;
        let _lock = folder.lock()?;
        folder.write_durably(&path.join(MARKER), b"")?;
        make_history(&Store::open(&folder)?, site).await?
    };
    {
        // The history was made by this clock, so it is right for this site.
        let _lock = lock_for_daemon(&folder)?;
        Engine::vouch_before_start(&Store::open(&folder)?).await?;
    }
    let daemon = Daemon::start(folder, listen, |reports| Hal::with_simulator(reports, simulator)).await?;
    let context = daemon.gate().context();
    let (user, name) = (Name::literal("admin"), Name::literal("demo"));
    if !goes_on {
        super::demo_records::write(daemon.gate()).await?;
        add_jobs(&daemon).await?;
        super::demo_grounds::lay_out(daemon.gate()).await?;
        super::demo_knowledge::add(daemon.gate()).await?;
    }
    // Fails when there is no earlier demo's key to replace.
    context.access.revoke_key(name.as_str(), Some(user.as_str())).await.ok();
    let key = NewKey { user, name, readonly: false, profile: ToolProfile::CONFIGURATION };
    let (_, secret) = context.access.create_key(key).await?;
    Ok((daemon, secret))
}

/// A weekly work item and a short series of reservations, both from tomorrow on.
async fn add_jobs(daemon: &Daemon) -> Result<()> {
    let context = daemon.gate().context();
    let today = context.engine.site().timezone.to_datetime(Timestamp::now()).date();
    let day = |ahead: i32| today.saturating_add(ahead.days()).to_string();
    let work = json!({
        "date": day(1), "content": "Scout for whitefly", "target_name": "Tomato rows",
        "repeat": "weekly", "until": day(60),
    });
    let reservation = json!({
        "device_id": "Tomato drip", "state": "on", "duration_minutes": 8,
        "scheduled_time": format!("{}T13:00", day(1)), "repeat": "daily", "until": day(3),
    });
    for (tool, arguments) in [("add_schedule", work), ("schedule_device_control", reservation)] {
        super::demo_grounds::call(daemon.gate(), tool, arguments).await?;
    }
    Ok(())
}

/// Gives `admin` a new random password.
pub async fn new_password(daemon: &Daemon) -> Result<String> {
    let password = uuid::Uuid::new_v4().simple().to_string().split_off(12);
    daemon.gate().context().access.set_password("admin", password.as_str().into()).await?;
    Ok(password)
}

/// Returns the simulator as that history leaves it.
async fn make_history(store: &Store, site: Arc<Site>) -> Result<Simulator> {
    let now = Timestamp::now();
    let start = now - HISTORY;
    let mut past = Forecast::of_site(site.clone(), start);
    past.run_until(now);

    let mut simulator = Simulator::new(start.try_into()?);
    // A forecast runs no climate control, so in the past the houses have the outdoor air.
    simulator.configure(&headgate_hal::Wiring { houses: Vec::new(), ..site.wiring(now) });
    let mut switchings = past.switchings.iter().peekable();
    let mut samples = vec![Vec::new(); site.inputs.len()];
    for at in start.series(5.minutes()).take_while(|at| *at <= now) {
        while let Some(switching) = switchings.next_if(|switching| switching.at <= at) {
            simulator.advance_to(switching.at.try_into()?);
            let switch = if switching.state == Commanded::On {
                Switch::On { limit: LONGEST_RUN }
            } else {
                Switch::Off
            };
            simulator.switch(switching.output.into(), switch);
        }
        simulator.advance_to(at.try_into()?);
        for (input, samples) in site.inputs.iter().zip(&mut samples) {
            samples.push((at, simulator.sample(input.id.into())));
        }
    }

    let (history, mut writes) = (History::new(store), Vec::new());
    for (input, samples) in site.inputs.iter().zip(&samples) {
        for (index, measurement) in site.measurements(input).iter().enumerate() {
            let values =
                samples.iter().filter_map(|(at, values)| Some((*at, *values.get(index)?.as_ref().ok()?)));
            writes.push(history.import(input.id, measurement, values));
        }
    }
    writes.push(
        store.write(move |db| past.entries.iter().try_for_each(|entry| store::journal::append(db, entry))),
    );
    for write in writes {
        write.await?;
    }
    Ok(simulator)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[tokio::test]
    async fn the_demo_has_jobs_and_something_for_each_report() {
        let folder = tempfile::tempdir().unwrap();
        let (daemon, _) = start(folder.path(), "127.0.0.1:0".parse().unwrap()).await.unwrap();
        for (tool, arguments, figure) in [
            ("search_schedule", json!({}), "/count"),
            ("get_cumulative_status", json!({ "zone_id": "Tomato rows" }), "/dli/mean_of_complete_days"),
            ("get_cumulative_status", json!({ "zone_id": "Field" }), "/gdd/mean_of_complete_days"),
            ("get_energy_report", json!({ "period": "weekly" }), "/energy/estimated"),
            ("get_energy_report", json!({ "period": "weekly" }), "/water/metered"),
            ("get_weather", json!({}), "/readings/0/stats/avg"),
        ] {
            let (gate, arguments) = (daemon.gate(), serde_json::from_value(arguments).unwrap());
            let reply = Value::from(gate.call(gate.context().caller.clone(), tool, arguments).await.body);
            assert!(reply.pointer(figure).and_then(Value::as_f64) > Some(0.0), "{tool}: {reply}");
        }
        daemon.shut_down().await.unwrap();
    }
}
