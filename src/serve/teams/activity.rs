//! What Teams sends, as far as it is read.

use html5gum::{Token, Tokenizer};
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Activity {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub id: String,
    pub channel_id: String,
    pub service_url: String,
    pub from: Account,
    recipient: Account,
    pub conversation: Place,
    channel_data: Value,
    pub locale: Option<String>,
    text: Option<String>,
    entities: Option<Vec<Value>>,
    /// For a click, the card's message.
    pub reply_to_id: Option<String>,
    /// Of an invoke.
    name: Option<String>,
    value: Value,
    /// Of an installation: `add` or `remove`, perhaps with `-upgrade`.
    pub action: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    Message,
    Invoke,
    InstallationUpdate,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Account {
    pub id: String,
    pub name: Option<String>,
    aad_object_id: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Place {
    pub id: String,
    conversation_type: Option<String>,
    tenant_id: Option<String>,
}

impl Activity {
    /// It must name a tenant, and no other than this one.
    pub fn is_of_tenant(&self, tenant: Uuid) -> bool {
        let named = [self.channel_data["tenant"]["id"].as_str(), self.conversation.tenant_id.as_deref()];
        named != [None, None] && named.into_iter().flatten().all(|id| id.parse() == Ok(tenant))
    }

    pub fn sender(&self) -> Option<Uuid> {
        self.from.aad_object_id.as_ref()?.parse().ok()
    }

    pub fn is_personal(&self) -> bool {
        self.conversation.conversation_type.as_deref() == Some("personal")
    }

    /// The threads of a channel are one room.
    pub fn room(&self) -> &str {
        let id = &self.conversation.id;
        id.split_once(";messageid=").map_or(id, |(channel, _)| channel)
    }

    pub fn is_card_action(&self) -> bool {
        self.name.as_deref() == Some("adaptiveCard/action")
    }

    /// The data of a button that a person pressed. A card that refreshes itself gives none.
    pub fn pressed(&self) -> Option<&Value> {
        match self.kind {
            Kind::Invoke if self.value["trigger"].as_str().is_some_and(|trigger| trigger != "manual") => None,
            Kind::Invoke => self.value["action"].get("data"),
            _ => Some(&self.value).filter(|value| value.is_object()),
        }
    }

    /// Without mentions of the bot, and without HTML. Other mentions become their names.
    pub fn plain_text(&self) -> String {
        let is_of_bot =
            |entity: &&Value| entity["type"] == "mention" && entity["mentioned"]["id"] == self.recipient.id;
        let mentions =
            self.entities.iter().flatten().filter(is_of_bot).filter_map(|entity| entity["text"].as_str());
        let text = mentions
            .filter(|mention| !mention.is_empty())
            .fold(self.text.clone().unwrap_or_default(), |text, mention| text.replace(mention, " "));
        without_html(&text).replace('\u{a0}', " ").trim().to_owned()
    }
}

fn without_html(html: &str) -> String {
    let mut text = String::new();
    for Ok(token) in Tokenizer::new(html) {
        match token {
            Token::String(piece) => text.push_str(&String::from_utf8_lossy(&piece)),
            Token::StartTag(tag) if matches!(&tag.name[..], b"br" | b"p" | b"div" | b"li") => text.push('\n'),
            _ => {}
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_bots_own_mention_goes_and_html_becomes_text() {
        let mention = |id, text| json!({ "type": "mention", "mentioned": { "id": id }, "text": text });
        let activity = Activity::deserialize(json!({
            "type": "message", "recipient": { "id": "28:bot" }, "locale": null,
            "entities": [mention("28:bot", "<at>Gate</at>"), mention("29:kim", "<at>Kim</at>"), { "type": "clientInfo" }],
            "text": "<p><at>Gate</at>&nbsp;is soil < 20 &amp; <b>dry</b>?<br>ask <at>Kim</at></p>\n",
        }));
        assert_eq!(activity.unwrap().plain_text(), "is soil < 20 & dry?\nask Kim");
    }
}
