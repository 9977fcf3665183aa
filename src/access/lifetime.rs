//! How long a credential works.

use jiff::{SignedDuration, Timestamp};

const CLOCK_SLACK: SignedDuration = SignedDuration::from_mins(1);

/// What seems to come from the future has an unknown age, so setting the clock back lengthens nothing.
pub fn is_within(lifetime: SignedDuration, issued: Timestamp, now: Timestamp) -> bool {
    (-CLOCK_SLACK..lifetime).contains(&now.duration_since(issued))
}
