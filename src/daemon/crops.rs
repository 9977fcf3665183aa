//! Hands the coordinators their plots' targets, and builds journals.

use std::collections::HashMap;
use std::time::Duration;

use headgate_control::ClimateTargets;
use headgate_records::plots::{Crops, is_daytime};
use headgate_site::{FunctionId, Site};
use headgate_tools::Gate;
use headgate_tools::space::build_pending_journals;
use jiff::Timestamp;
use tokio::time::Instant;

/// Every zone's midnight falls on one of these; so, near enough, do sunrise and a clock that was set.
const LOOK_EVERY_S: i64 = 300;
const RENEW_EVERY: Duration = Duration::from_hours(1);
/// Should this task ever stall, a coordinator falls back to its own ranges after this.
const VALID_FOR: Duration = Duration::from_hours(3);

fn wanted(crops: &Crops, site: &Site, at: Timestamp) -> Vec<(FunctionId, Option<ClimateTargets>)> {
    let today = site.timezone.to_datetime(at).date();
    let targets = |place| Some(crops.aim(site, place, today)?.1.targets(is_daytime(site, at), VALID_FOR));
    site.coordinators().map(|(function, place)| (function.id, targets(place))).collect()
}

pub async fn steer(gate: Gate) {
    let context = gate.context();
    let (mut crop_edits, mut site_edits) = (context.crop_edits.subscribe(), context.engine.site_edits());
    // Kept in memory, so that stages go on turning when the disk cannot be read.
    let (mut crops, mut is_stale) = (Crops::default(), true);
    let (mut handed, mut renewed) = (HashMap::new(), Instant::now());
    loop {
        let site = context.engine.site();
        if is_stale && site.coordinators().next().is_some() {
            match context.store.read(Crops::load).await {
                Ok(loaded) => (crops, is_stale) = (loaded, false),
                Err(error) => tracing::warn!(
                    "The plots cannot be read, so coordinators may lack their targets: {error}"
                ),
            }
        }
        if renewed.elapsed() >= RENEW_EVERY {
            (handed, renewed) = (HashMap::new(), Instant::now());
        }
        let now = context.engine.now().wall;
        for (coordinator, targets) in wanted(&crops, &site, now) {
            if handed.get(&coordinator) != Some(&targets) {
                match context.engine.hand_targets(coordinator, targets.clone()).await {
                    Ok(_) => drop(handed.insert(coordinator, targets)),
                    Err(error) => tracing::warn!("A coordinator did not take its plot's targets: {error}"),
                }
            }
        }
        let wait = LOOK_EVERY_S - now.as_second().rem_euclid(LOOK_EVERY_S);
        tokio::select! {
            () = tokio::time::sleep(Duration::from_secs(wait.unsigned_abs())) => {}
            Ok(()) = crop_edits.changed() => is_stale = true,
            // A coordinator that is edited or activated starts afresh.
            Ok(()) = site_edits.changed() => handed.clear(),
        }
    }
}

pub async fn build_journals(gate: Gate) {
    let context = gate.context();
    let mut edits = context.crop_edits.subscribe();
    loop {
        if let Err(error) = build_pending_journals(context).await {
            tracing::warn!("Journals could not be built: {error}");
        }
        if edits.changed().await.is_err() {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use headgate_site::Name;
    use headgate_tool_tests::samples::site_of;
    use serde_json::json;

    use super::*;

    async fn wait_for_source(gate: &Gate, source: Option<&str>) {
        let engine = &gate.context().engine;
        let id = engine.site().coordinators().next().unwrap().0.id;
        let status = || engine.controller().function_status(id).unwrap().climate;
        for _ in 0..3000 {
            if status().is_some_and(|status| status.source.as_ref().map(Name::as_str) == source) {
                return;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        panic!("the targets are {:?}, not from {source:?}", status());
    }

    #[tokio::test]
    async fn the_demos_plots_steer_from_the_start_on_each_change_and_as_days_turn() {
        let site = site_of(include_str!("demo.toml")).await;
        super::super::demo_grounds::lay_out(&site.gate).await.unwrap();
        tokio::spawn(steer(site.gate.clone()));
        wait_for_source(&site.gate, Some("Butterhead: Rosette")).await;

        let (context, whole) = (site.gate.context(), site.gate.context().engine.site());
        let crops = context.store.read(Crops::load).await.unwrap();
        let today = whole.timezone.to_datetime(Timestamp::now()).date();
        let handed = |ahead: i32, hour| {
            let local = today.saturating_add(jiff::Span::new().days(ahead)).at(hour, 0, 0, 0);
            wanted(&crops, &whole, whole.timezone.to_timestamp(local).unwrap())[0].1.clone().unwrap()
        };
        assert_eq!(
            [handed(0, 12).temperature, handed(0, 23).temperature],
            [Some([16.0, 26.0]), Some([11.0, 21.0])]
        );
        assert_eq!(
            [handed(7, 23).source.as_str(), handed(8, 0).source.as_str()],
            ["Butterhead: Rosette", "Butterhead: Heading"]
        );

        site.run("end_plot", json!({ "plot_id": "Butterhead" })).await;
        wait_for_source(&site.gate, Some("Oakleaf: Seedling")).await;
        site.run("delete_plot", json!({ "plot_id": "Oakleaf" })).await;
        wait_for_source(&site.gate, None).await;
    }
}
