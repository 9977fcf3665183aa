//! One activity that has passed the checks, and the ways of answering it.

use std::sync::Arc;

use headgate_access::{AccessError, OutsideAccount, TeamsChat, TeamsLink};
use headgate_outbound::teams::{ConnectorError, Conversation};
use headgate_store::audit::Door;
use headgate_store::requests::RequestId;
use headgate_tools::{Caller, Context, Review};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::activity::{Activity, Kind};
use super::cards::{self, Action, Card, Tone};
use super::grammar::{self, Command, Input};
use super::words::Words;
use super::{Bot, Teams, connect, seal};
use crate::VERSION;

pub struct Turn {
    pub teams: Arc<Teams>,
    pub bot: Arc<Bot>,
    pub activity: Activity,
    pub here: Conversation,
    pub link: Option<TeamsLink>,
    pub t: Words,
    locale: String,
}

pub fn text(markdown: &str) -> Value {
    json!({ "type": "message", "textFormat": "markdown", "text": markdown })
}

pub fn person(link: &TeamsLink) -> Caller {
    Caller { identity: link.user.clone().into(), door: Door::Teams }
}

pub fn conversation(chat: &TeamsChat) -> Conversation {
    Conversation { service_url: chat.service_url.clone(), id: chat.conversation.clone() }
}

/// What an approval card is bound to.
pub fn binding<'a>(
    request: RequestId,
    link: &'a TeamsLink,
    chat: &'a Conversation,
) -> impl serde::Serialize + 'a {
    ("decide", request, link.entra_id, &link.user.name, &chat.id)
}

impl Bot {
    /// Its buttons work for this user in this chat alone.
    pub fn request_card(
        &self,
        t: Words,
        context: &Context,
        review: &Review,
        link: &TeamsLink,
        chat: &Conversation,
    ) -> Card {
        let seal = || seal::of(&self.settings, &binding(review.id, link, chat));
        Card::of_request(t, context, review, cards::is_for(review, &link.user.name).then(seal))
    }
}

fn logged<T>(sent: Result<T, ConnectorError>) -> Option<T> {
    sent.inspect_err(|error| tracing::warn!("Teams: a message was not delivered: {error}.")).ok()
}

impl Turn {
    pub fn new(teams: Arc<Teams>, bot: Arc<Bot>, activity: Activity, here: Conversation) -> Self {
        let link = activity
            .sender()
            .and_then(|sender| teams.gate.context().access.teams_link(&bot.settings, sender));
        let known = || Some(link.as_ref()?.chat.as_ref()?.locale.clone());
        let locale = activity.locale.clone().or_else(known).unwrap_or_else(|| "en".to_owned());
        Self { t: Words::of_locale(&locale), locale, teams, bot, activity, here, link }
    }

    pub fn context(&self) -> &Context {
        self.teams.gate.context()
    }

    /// Typed or pressed.
    pub fn is_stop(&self) -> bool {
        let is_stop_button = |data: &Value| matches!(Action::deserialize(data), Ok(Action::StopWater));
        let is_typed =
            matches!(grammar::parse(&self.activity.plain_text()), Input::Command(Command::Stop { .. }));
        self.link.is_some() && (is_typed || self.activity.pressed().is_some_and(is_stop_button))
    }

    pub async fn take(self) {
        match (self.activity.kind, self.activity.action.as_deref()) {
            (Kind::InstallationUpdate, _) if !self.activity.is_personal() => {}
            (Kind::InstallationUpdate, Some("remove")) => self.remember(None).await,
            (Kind::InstallationUpdate, action) if action != Some("add") => {}
            _ => {
                // Side by side, since a stop must not wait for the disk.
                let chat = self.activity.is_personal().then_some(&self.here);
                tokio::join!(self.answer(), async {
                    if chat.is_some() {
                        self.remember(chat).await;
                    }
                });
            }
        }
    }

    async fn answer(&self) {
        let (t, settings, message) = (self.t, &self.bot.settings, self.activity.plain_text());
        let Some(sender) = self.activity.sender() else {
            return self.say(&t.no_account(&settings.organisation, &settings.name)).await;
        };
        if message.is_empty() && self.activity.pressed().is_some() {
            return self.answer_submit().await;
        }
        let docs = self.context().link("/docs");
        match (grammar::parse(&message), &self.link) {
            (Input::Version, _) => self.say(&t.version(&settings.name, VERSION, docs)).await,
            (Input::Help, _) => self.say(&t.help(docs)).await,
            (Input::Link(code), link) if link.is_some() || !code.is_empty() => {
                let (Ok(told) | Err(told)) = self.redeem(sender, code).await;
                self.privately(|_| vec![Card::new(Tone::Default, &told)]).await;
            }
            (Input::Command(command), Some(link)) => self.obey(command, link).await,
            (Input::Ask(ask), Some(link)) => self.ask(&message, ask, None, link).await,
            _ => self.privately(|_| vec![self.connect_card(sender)]).await,
        }
    }

    fn connect_card(&self, sender: Uuid) -> Card {
        let (t, name) = (self.t, self.activity.from.name.as_deref().unwrap_or_default());
        let path = connect::path(&self.bot.settings, sender, name, Timestamp::now());
        Card::new(Tone::Default, &t.connect_title())
            .text(&t.connect_text())
            .link(&t.sign_in(), &self.context().link(&path))
            .end_of_buttons()
            .input("code", &t.code())
            .button(&t.connect(), &Action::Link { code: String::new() })
    }

    /// Either way, what the sender is told.
    pub async fn redeem(&self, sender: Uuid, code: &str) -> Result<String, String> {
        let account = OutsideAccount::of_teams(&self.bot.settings, sender);
        match self.context().access.redeem_teams_code(code, account, Timestamp::now()).await {
            Ok(Some(user)) => {
                tracing::info!("Teams: the account {sender} is linked to {user}.");
                if self.activity.is_personal() {
                    self.remember(Some(&self.here)).await;
                }
                Ok(self.t.connected(user))
            }
            Err(AccessError::AlreadyLinked(user)) => Ok(self.t.already_connected(user)),
            Ok(None) => Err(self.t.wrong_code()),
            Err(_) => Err(self.t.failed()),
        }
    }

    /// Where alarms reach the sender, and in which language. It writes only what has changed.
    async fn remember(&self, chat: Option<&Conversation>) {
        let (access, settings) = (&self.context().access, &self.bot.settings);
        let Some(link) = self.activity.sender().and_then(|sender| access.teams_link(settings, sender)) else {
            return;
        };
        let chat = chat.map(|chat| TeamsChat {
            service_url: chat.service_url.clone(),
            conversation: chat.id.clone(),
            display_name: self.activity.from.name.clone().unwrap_or_default(),
            locale: self.locale.clone(),
        });
        if chat != link.chat {
            // The disk has an alarm of its own.
            access.set_teams_chat(OutsideAccount::of_teams(settings, link.entra_id), chat).await.ok();
        }
    }

    pub async fn say(&self, markdown: &str) {
        self.send(&text(markdown)).await;
    }

    /// `None` if it failed; otherwise its id, if it has one.
    pub async fn send(&self, message: &Value) -> Option<Option<String>> {
        logged(self.bot.connector.send(&self.here, message).await)
    }

    pub async fn edit(&self, id: &str, message: &Value) -> bool {
        logged(self.bot.connector.edit(&self.here, id, message).await).is_some()
    }

    /// In the sender's private chat, wherever they wrote. A channel learns only that.
    pub async fn privately(&self, cards: impl FnOnce(&Conversation) -> Vec<Card>) {
        let (connector, is_personal) = (&self.bot.connector, self.activity.is_personal());
        let sent = async {
            let chat = match self.link.as_ref().and_then(|link| link.chat.as_ref()) {
                _ if is_personal => self.here.clone(),
                Some(chat) => conversation(chat),
                None => connector.chat_with(&self.here.service_url, &self.activity.from.id).await?,
            };
            for card in cards(&chat) {
                connector.send(&chat, &card.message()).await?;
            }
            Ok(chat)
        };
        match logged(sent.await) {
            _ if is_personal => {}
            Some(chat) => {
                self.say(&self.t.answered_privately()).await;
                self.remember(Some(&chat)).await;
            }
            None => self.say(&self.t.no_private_chat()).await,
        }
    }
}
