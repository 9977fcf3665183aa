//! Sleeps until a reservation is due, or until the ledger, the site or the clock has changed.

use std::time::Duration;

use headgate_tools::Gate;

/// Well within the time for which a reservation may still run.
const RETRY_AFTER: Duration = Duration::from_secs(10);

pub async fn run(gate: Gate) {
    let (context, engine) = (gate.context(), gate.context().engine.clone());
    let (mut site_edits, mut clock_changes) = (engine.site_edits(), engine.clock_changes());
    let clock = move || engine.now().wall;
    let mut is_failing = false;
    loop {
        let settled = gate.settle_reservations(clock.clone()).await;
        if let Some(failure) = settled.as_ref().err().filter(|_| !is_failing) {
            tracing::error!("Reservations cannot run: {failure}");
        }
        is_failing = settled.is_err();
        let pause = settled.map_or(Some(RETRY_AFTER), |next| {
            next.map(|at| Duration::try_from(at.duration_since(clock())).unwrap_or_default())
        });
        tokio::select! {
            () = tokio::time::sleep(pause.unwrap_or_default()), if pause.is_some() => {}
            () = context.schedule_edits.notified() => {}
            Ok(()) = site_edits.changed() => {}
            Ok(()) = clock_changes.changed() => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use headgate_tool_tests::fixture::Fixture;
    use serde_json::json;

    #[tokio::test]
    async fn a_sleeping_scheduler_wakes_for_a_new_reservation_and_at_its_time() {
        let site = Fixture::new().await;
        let scheduler = tokio::spawn(super::run(site.gate.clone()));
        site.run("trust_clock", json!({})).await;
        let soon = json!({ "device_id": "Lamp", "state": "on", "delay_seconds": 6 });
        site.run("schedule_device_control", soon).await;
        site.wait_until_on(&["Lamp"]).await;
        scheduler.abort();
    }
}
