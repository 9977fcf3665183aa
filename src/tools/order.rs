//! Gives the engine an order, and says truthfully what came of it.

use headgate_control::Order;
use headgate_engine::Receipt;
use serde::{Deserialize, Serialize};

use super::{Context, Failure, ReasonCode};

/// An order that every device confirmed.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Ordered {
    /// Set when it could not be saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

pub(super) async fn carry_out(context: &Context, order: Order) -> Result<Ordered, Failure> {
    // A pass goes on to its other steps, and a stop holds, whatever one device does.
    let goes_on = matches!(
        order,
        Order::RunSequence { .. } | Order::Pass { .. } | Order::Stop { .. } | Order::Mode { .. }
    );
    let receipt = context.engine.order(order).await?;
    let ordered = Ordered::from(&receipt);
    if receipt.unconfirmed.is_empty() {
        return Ok(ordered);
    }
    let dispatched = goes_on || receipt.unconfirmed.iter().any(|output| output.may_have_arrived);
    let mut sentences: Vec<_> = receipt.unconfirmed.iter().map(|output| format!("{output}.")).collect();
    sentences.extend(goes_on.then(|| "The order stands, and Headgate keeps trying.".to_owned()));
    sentences.extend(ordered.warning);
    let failure = Failure { in_doubt: dispatched, ..Failure::failed(sentences.join(" ")) };
    Err(failure.because(ReasonCode::Unconfirmed).with("dispatched", dispatched))
}

impl From<&Receipt> for Ordered {
    fn from(receipt: &Receipt) -> Self {
        let warning = |cause| format!("This could not be saved ({cause}), so a restart would forget it.");
        Self { warning: receipt.unsaved.as_ref().map(warning) }
    }
}
