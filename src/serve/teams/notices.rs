//! The outbox's queue for Teams: alarms and stops to every linked user, and requests to those who may decide them.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use headgate_access::{OutsideAccount, Permission, TeamsLink};
use headgate_outbound::teams::{ConnectorError, Conversation};
use headgate_site::{Severity, TeamsBot};
use headgate_store::audit::Door;
use headgate_store::outbox::{Fate, Notice, NoticeEvent};
use uuid::Uuid;

use super::cards::{self, Action, Card, Tone, to_the_minute};
use super::turn::{conversation, person};
use super::words::Words;
use super::{Bot, Teams};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(2);
/// Once others have a notice, one user who cannot be reached holds up the next ones no longer than this.
const MOST_ROUNDS_FOR_A_FEW: u32 = 3;

impl Teams {
    pub async fn deliver_notices(self: Arc<Self>) {
        let outbox = &self.gate.context().outbox;
        let mut posts = outbox.posts();
        loop {
            match outbox.first(TeamsBot::QUEUE) {
                Some(notice) => {
                    let fate = self.deliver(&notice).await;
                    outbox.settle(TeamsBot::QUEUE, notice, fate);
                }
                None => drop(posts.changed().await),
            }
        }
    }

    async fn deliver(&self, notice: &Notice) -> Fate {
        let (mut told, mut pause, mut rounds_for_a_few) = (HashSet::new(), FIRST_PAUSE, 0);
        while let Some(bot) = self.bot() {
            let fault = self.round(&bot, notice, &mut told).await.err();
            // An outage is everyone's, and is waited out.
            rounds_for_a_few +=
                u32::from(!told.is_empty() && matches!(fault, Some(ConnectorError::Refused { .. })));
            let fault = fault.map(|fault| fault.to_string());
            match (self.gate.context().outbox.note_attempt(TeamsBot::QUEUE, fault.clone()), &fault) {
                (true, Some(fault)) => tracing::warn!("Teams: notices wait: {fault}."),
                (true, None) => tracing::info!("Teams: notices get through again."),
                (false, _) => {}
            }
            match fault {
                None => return Fate::Delivered,
                Some(_) if rounds_for_a_few >= MOST_ROUNDS_FOR_A_FEW => return Fate::Dropped,
                Some(_) => tokio::time::sleep(pause).await,
            }
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
        Fate::Outdated
    }

    /// Tries everyone who does not have it yet. An error if another round may do better.
    async fn round(
        &self,
        bot: &Bot,
        notice: &Notice,
        told: &mut HashSet<Uuid>,
    ) -> Result<(), ConnectorError> {
        let (access, mut outcome) = (&self.gate.context().access, Ok(()));
        for link in access.teams_links(&bot.settings) {
            let Some(chat) = link.chat.as_ref().filter(|_| !told.contains(&link.entra_id)) else { continue };
            let (t, chat) = (Words::of_locale(&chat.locale), conversation(chat));
            let Some(card) = self.card_for(bot, t, notice, &link, &chat).await else { continue };
            match bot.connector.send(&chat, &card.message()).await {
                Ok(_) => drop(told.insert(link.entra_id)),
                Err(fault) if fault.may_pass() => outcome = Err(fault),
                Err(fault) => {
                    tracing::warn!("Teams: {} did not get a notice: {fault}.", link.user.name);
                    if fault.ends_the_conversation() {
                        access
                            .set_teams_chat(OutsideAccount::of_teams(&bot.settings, link.entra_id), None)
                            .await
                            .ok();
                    }
                }
            }
        }
        outcome
    }

    async fn card_for(
        &self,
        bot: &Bot,
        t: Words,
        notice: &Notice,
        link: &TeamsLink,
        chat: &Conversation,
    ) -> Option<Card> {
        let Some(request) = &notice.request else { return Some(notice_card(t, notice, link)) };
        let review = self.gate.review(&person(link), &request.id.to_string()).await.ok()?;
        // An asker in Teams has a card already.
        let is_news = review.door != Door::Teams && cards::is_waiting(&review);
        is_news.then(|| bot.request_card(t, self.gate.context(), &review, link, chat))
    }
}

fn notice_card(t: Words, notice: &Notice, link: &TeamsLink) -> Card {
    let (tone, heading) = match (notice.event, notice.severity) {
        (NoticeEvent::AlarmRaised, Severity::Critical) => (Tone::Attention, t.critical_alarm()),
        (NoticeEvent::AlarmRaised, Severity::Warning) => (Tone::Warning, t.alarm()),
        (NoticeEvent::AlarmOver, _) => (Tone::Default, t.alarm_over()),
        (NoticeEvent::AlarmAcknowledged, _) => (Tone::Default, t.alarm_seen()),
        (NoticeEvent::AlarmCleared, _) => (Tone::Good, t.alarm_cleared()),
        (NoticeEvent::Stopped, _) => (Tone::Attention, t.stopped()),
        (NoticeEvent::StillStopped, _) => (Tone::Attention, t.still_stopped()),
        (NoticeEvent::Resumed, _) => (Tone::Good, t.resumed()),
        _ => (Tone::Default, t.information()),
    };
    let mut card = Card::new(tone, &heading)
        .texts(notice.alarm.as_ref().and_then(|alarm| t.alarm_kind(&alarm.kind)))
        .text(&notice.message)
        .small(&format!("{} · {}", notice.site, to_the_minute(&notice.at)));
    let stands = matches!(notice.event, NoticeEvent::AlarmRaised | NoticeEvent::AlarmOver);
    if let Some(alarm) =
        notice.alarm.as_ref().filter(|_| stands && link.user.role.grants(Permission::EditControllers))
    {
        card = card.button(&t.acknowledge(), &Action::Acknowledge { alarm: alarm.number });
    }
    if notice.event == NoticeEvent::AlarmRaised {
        card.button(&t.stop_water(), &Action::StopWater)
    } else {
        card
    }
}
