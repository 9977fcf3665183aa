//! The assistant against a scripted model, the real gate and simulated relays.

#![allow(clippy::unwrap_used, reason = "all of this is tests")]

mod adapters;
mod background;
mod conduct;
mod markdown;
mod modes;
mod setup;
mod skills;
mod toolboxes;

use headgate_store::audit::Door;
use headgate_tool_tests::fixture::{Fixture, person};
use headgate_tool_tests::model::{KEY, ScriptedModel, Step};
use headgate_tools::Caller;
use serde_json::{Value, json};

use crate::*;

struct Rig {
    site: Fixture,
    model: ScriptedModel,
    assistant: Assistant,
}

impl Rig {
    async fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        let rig = Self::unregistered(steps).await;
        rig.model.register(&rig.site.gate).await;
        rig
    }

    async fn with_openai(steps: impl IntoIterator<Item = Step>) -> Self {
        let rig = Self::unregistered(steps).await;
        rig.model.register_as(&rig.site.gate, "Local", "openai", "small").await;
        rig
    }

    async fn unregistered(steps: impl IntoIterator<Item = Step>) -> Self {
        let site = Fixture::new().await;
        Self { assistant: Assistant::new(site.gate.clone()), model: ScriptedModel::start(steps).await, site }
    }

    async fn ask(&self, question: &str) -> Result<Answer, AskError> {
        self.assistant.ask(protected(person(), question), |_| ()).await
    }

    async fn user(&self, name: &str, role: &str) -> Caller {
        self.site.run("edit_user", json!({ "action": "add", "name": name, "role": role })).await;
        Caller { identity: self.site.gate.context().access.user(name).unwrap().into(), door: Door::Console }
    }

    fn last_request(&self) -> Value {
        self.model.requests().pop().unwrap()
    }

    /// What the model was told of each call of its last run, in Anthropic's format.
    fn results(&self) -> Vec<String> {
        let request = self.last_request();
        let blocks = request["messages"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|message| message["content"].as_array());
        let results = blocks.flatten().filter(|block| block["type"] == "tool_result");
        results.map(|block| block["content"].as_str().unwrap().to_owned()).collect()
    }

    fn offered(&self) -> Vec<String> {
        let request = self.last_request();
        let tools = request["tools"].as_array().into_iter().flatten();
        tools.map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }
}

fn protected(caller: Caller, question: &str) -> Request {
    Request::new(Mode::Protected { caller, knowledge: None }, Language::English, question)
}

fn lamp_on() -> Step {
    Step::call("operate_device", json!({ "device_id": "Lamp", "state": "on", "duration_minutes": 5 }))
}

fn read() -> Step {
    Step::call("get_local_time", json!({}))
}

/// One of Anthropic's.
fn message(content: Value, stop_reason: &str) -> Step {
    Step::Raw(json!({ "content": content, "stop_reason": stop_reason }))
}
