//! Who is who in Teams: links, the codes that make them, where each user is reached, and each room's model.

use std::collections::HashMap;

use headgate_site::{Name, TeamsBot};
use headgate_store::StoreError;
use headgate_store::column::{Json, Micros};
use jiff::{SignedDuration, Timestamp};
use ring::rand::{SecureRandom, SystemRandom};
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use url::Url;
use uuid::Uuid;

use super::{Access, AccessError, OutsideAccount, User, secret};

/// No two of them look alike. Twelve make 60 bits.
const CODE_LETTERS: &[u8; 32] = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZ";
/// The one whose model was set longest ago goes first.
const MOST_ROOMS: i64 = 1000;

/// A user's one-to-one chat with the bot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TeamsChat {
    pub service_url: Url,
    pub conversation: String,
    pub display_name: String,
    /// Such as `ko-KR`.
    pub locale: String,
}

pub struct TeamsLink {
    pub entra_id: Uuid,
    pub user: User,
    /// Absent while the bot cannot write to them.
    pub chat: Option<TeamsChat>,
}

#[derive(Default)]
pub struct Teams {
    chats: HashMap<(String, String), TeamsChat>,
    room_models: HashMap<String, String>,
}

impl Teams {
    pub fn load(connection: &Connection) -> Result<Self, StoreError> {
        let mut chats = connection.prepare_cached(
            "SELECT issuer, subject, chat FROM teams_chats JOIN linked_accounts ON id = account",
        )?;
        let chats =
            chats.query_map([], |row| Ok(((row.get(0)?, row.get(1)?), row.get::<_, Json<_>>(2)?.0)))?;
        let mut rooms = connection.prepare_cached("SELECT room, model FROM teams_rooms")?;
        let rooms = rooms.query_map([], |row| row.try_into())?;
        Ok(Self { chats: chats.collect::<Result<_, _>>()?, room_models: rooms.collect::<Result<_, _>>()? })
    }
}

/// It names whose keys vouch for a sender, so that settings which trust other keys inherit no link.
fn issuer_of(bot: &TeamsBot) -> String {
    format!("teams:{}?keys={}", bot.tenant, bot.cloud.openid_url)
}

impl OutsideAccount {
    pub fn of_teams(bot: &TeamsBot, entra_id: Uuid) -> Self {
        Self { issuer: issuer_of(bot), subject: entra_id.to_string() }
    }
}

/// Letter case, spaces and dashes do not count.
fn digest_of(code: &str) -> secret::Digest {
    secret::digest(&code.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_ascii_uppercase())
}

impl Access {
    pub fn teams_links(&self, bot: &TeamsBot) -> Vec<TeamsLink> {
        let issuer = issuer_of(bot);
        let ours = self.linked_accounts().into_iter().filter(|linked| linked.account.issuer == issuer);
        ours.filter_map(|linked| self.teams_link(bot, linked.account.subject.parse().ok()?)).collect()
    }

    pub fn teams_link(&self, bot: &TeamsBot, entra_id: Uuid) -> Option<TeamsLink> {
        let (account, directory) = (OutsideAccount::of_teams(bot, entra_id), self.directory.read());
        let user = directory.user(directory.link_of(&account).ok()?.1.key())?.clone();
        let chat = directory.teams.chats.get(&(account.issuer, account.subject)).cloned();
        Some(TeamsLink { entra_id, user, chat })
    }

    /// A code that links whoever sends it to the bot, or only `entra_id`. It replaces the user's last one.
    pub async fn create_teams_code(
        &self,
        user: &str,
        entra_id: Option<Uuid>,
        lasts: SignedDuration,
    ) -> Result<String, AccessError> {
        let mut bytes = [0; 12];
        SystemRandom::new().fill(&mut bytes).map_err(|_| AccessError::NoRandomness)?;
        let letter = |byte: &u8| char::from(CODE_LETTERS[usize::from(byte % 32)]);
        let groups: Vec<String> = bytes.chunks(4).map(|group| group.iter().map(letter).collect()).collect();
        let (user, code, now) = (user.to_owned(), groups.join("-"), Timestamp::now());
        self.change(move |connection, directory| {
            let (user, subject) = (directory.find_user(&user)?.name.key(), entra_id.map(|id| id.to_string()));
            let row = params![user.as_str(), digest_of(&code), subject, Micros(now), Micros(now + lasts)];
            connection
                .execute("REPLACE INTO teams_codes VALUES (?, ?, ?, ?, ?)", row)
                .map_err(StoreError::from)?;
            Ok(code)
        })
        .await
    }

    /// Uses the code up and links the account. `None` if it is wrong, out of date or for another account.
    pub async fn redeem_teams_code(
        &self,
        code: &str,
        account: OutsideAccount,
        now: Timestamp,
    ) -> Result<Option<Name>, AccessError> {
        let digest = digest_of(code);
        self.change(move |connection, directory| {
            if let Ok((_, user)) = directory.link_of(&account) {
                return Err(AccessError::AlreadyLinked(user.clone()));
            }
            let take = "DELETE FROM teams_codes WHERE sha256 = ?1 AND coalesce(subject, ?2) = ?2
                        AND ?3 BETWEEN created_us AND expires_us RETURNING user_key";
            let taken =
                connection.query_one(take, params![digest, account.subject, Micros(now)], |row| row.get(0));
            let Some::<String>(user) = taken.optional().map_err(StoreError::from)? else { return Ok(None) };
            Ok(Some(directory.insert_link(connection, account, &user)?.user))
        })
        .await
    }

    /// Does nothing for an account that is not linked.
    pub async fn set_teams_chat(
        &self,
        account: OutsideAccount,
        chat: Option<TeamsChat>,
    ) -> Result<(), AccessError> {
        self.change(move |connection, directory| {
            let Ok((link, _)) = directory.link_of(&account) else { return Ok(()) };
            match chat {
                Some(chat) => {
                    connection.execute("REPLACE INTO teams_chats VALUES (?, ?)", params![link, Json(chat)])
                }
                None => connection.execute("DELETE FROM teams_chats WHERE account = ?", [link]),
            }
            .map_err(StoreError::from)?;
            Ok(())
        })
        .await
    }

    pub fn teams_room_model(&self, room: &str) -> Option<String> {
        self.directory.read().teams.room_models.get(room).cloned()
    }

    pub async fn set_teams_room_model(&self, room: String, model: String) -> Result<(), AccessError> {
        self.change(move |connection, _| {
            let trim = "DELETE FROM teams_rooms WHERE number NOT IN
                        (SELECT number FROM teams_rooms ORDER BY number DESC LIMIT ?)";
            let saved = connection.execute("REPLACE INTO teams_rooms VALUES (NULL, ?, ?)", [room, model]);
            saved.and_then(|_| connection.execute(trim, [MOST_ROOMS])).map_err(StoreError::from)?;
            Ok(())
        })
        .await
    }
}
