//! The keys of a vent or curtain.

use std::time::Duration;

use super::boards::WiredBoard;
use super::points::channel;
use super::table::Table;
use crate::{Motor, Output, OutputKind, Percent, duration};

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);

pub fn read(table: &Table, kind: OutputKind, wired: Option<&WiredBoard>) -> Option<Motor> {
    if !kind.has_motor() {
        table.only_for("a vent or curtain", &["close_channel", "travel", "reverse_pause", "safe_position"]);
        return None;
    }
    let travel = table
        .need("travel", "\"90s\"")
        .and_then(|field| field.duration_in(Duration::from_secs(1)..=Motor::LONGEST_TRAVEL));
    let reverse_pause = table
        .get("reverse_pause")
        .and_then(|field| field.duration_in(SHORTEST_PAUSE..=Motor::LONGEST_PAUSE))
        .unwrap_or(Motor::DEFAULT_PAUSE);
    let safe_position = table
        .get("safe_position")
        .and_then(|field| field.whole(0..=100_u8, "A position is"))
        .and_then(|whole| Percent::try_from(f64::from(whole)).ok());
    let close_channel = channel(table, wired?, "close_channel")?;
    Some(Motor { close_channel, travel: travel?, reverse_pause, safe_position })
}

pub fn check_default_run(table: &Table, output: &Output) {
    if let Some(needed) = output.motor.map(Motor::longest_move).filter(|needed| output.default_run < *needed)
    {
        table.get("default_run").map_or(table.at_key("max_on"), |field| field.at).mistake(
            format_args!("\"{}\" may need longer than this to reach a position", output.name),
            format_args!("Make it {} or more.", duration::format(needed)),
        );
    }
}
