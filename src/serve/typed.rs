//! Calls through the gate, for the doors that a person uses: typed arguments in, a typed result out.

use headgate_store::audit::CallState;
use headgate_tools::{Caller, Failure, Gate, Reply, Tool};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub async fn call<T: Tool<Output: DeserializeOwned> + Serialize>(
    gate: &Gate,
    caller: Caller,
    tool: &T,
) -> Result<T::Output, Failure> {
    let arguments = serde_json::from_value(serde_json::to_value(tool)?)?;
    result_of(gate.call(caller, T::SPEC.name, arguments).await)
}

pub fn result_of<R: DeserializeOwned>(reply: Reply) -> Result<R, Failure> {
    if reply.state == CallState::Executed {
        return Ok(serde_json::from_value(reply.body.into())?);
    }
    let text = |key| reply.body.get(key).and_then(|value| value.as_str());
    Err(Failure {
        state: reply.state,
        reason: reply.reason,
        in_doubt: text("performed") == Some("unknown"),
        ..Failure::failed(text("message").unwrap_or_default())
    })
}
