//! Accounts of an outside issuer, each linked to a user by hand. An e-mail address links nothing.

use std::collections::{BTreeMap, HashMap};

use headgate_site::Name;
use headgate_store::StoreError;
use headgate_store::column::Parsed;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::connections::insert_scoped_key;
use super::directory::Directory;
use super::{Access, AccessError, Identity, KeyId, Scopes};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OutsideAccount {
    pub issuer: String,
    pub subject: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinkedAccount {
    #[serde(flatten)]
    pub account: OutsideAccount,
    pub user: Name,
}

type RowId = i64;

#[derive(Default)]
pub struct LinkedAccounts {
    accounts: BTreeMap<OutsideAccount, (RowId, Name)>,
    keys: HashMap<KeyId, RowId>,
}

impl LinkedAccounts {
    pub fn load(connection: &Connection) -> Result<Self, StoreError> {
        let mut accounts = connection.prepare_cached(
            "SELECT issuer, subject, id, name FROM linked_accounts JOIN users ON name_key = user_key",
        )?;
        let accounts = accounts.query_map([], |row| {
            Ok((OutsideAccount { issuer: row.get(0)?, subject: row.get(1)? }, (row.get(2)?, row.get(3)?)))
        })?;
        let mut keys = connection.prepare_cached("SELECT key_id, account FROM linked_keys")?;
        let keys = keys.query_map([], |row| Ok((row.get::<_, Parsed<_>>(0)?.0, row.get(1)?)))?;
        Ok(Self { accounts: accounts.collect::<Result<_, _>>()?, keys: keys.collect::<Result<_, _>>()? })
    }
}

impl Directory {
    pub(super) fn link_of(&self, account: &OutsideAccount) -> Result<&(RowId, Name), AccessError> {
        self.linked_accounts
            .accounts
            .get(account)
            .ok_or_else(|| AccessError::NotLinked(account.subject.clone()))
    }

    pub(super) fn insert_link(
        &self,
        connection: &Connection,
        account: OutsideAccount,
        user: &str,
    ) -> Result<LinkedAccount, AccessError> {
        let user = self.find_user(user)?.name.clone();
        if let Ok((_, other)) = self.link_of(&account) {
            return Err(AccessError::AlreadyLinked(other.clone()));
        }
        let insert = "INSERT INTO linked_accounts (issuer, subject, user_key) VALUES (?, ?, ?)";
        let row = params![account.issuer, account.subject, user.key().as_str()];
        connection.execute(insert, row).map_err(StoreError::from)?;
        Ok(LinkedAccount { account, user })
    }

    fn key_of(&self, link: RowId, scopes: Scopes) -> Option<KeyId> {
        let is_its = |id| self.linked_accounts.keys.get(&id) == Some(&link);
        self.keys().find(|key| key.scopes == Some(scopes) && is_its(key.id)).map(|key| key.id)
    }
}

impl Access {
    pub fn linked_accounts(&self) -> Vec<LinkedAccount> {
        let directory = self.directory.read();
        let accounts = directory.linked_accounts.accounts.iter();
        accounts
            .map(|(account, (_, user))| LinkedAccount { account: account.clone(), user: user.clone() })
            .collect()
    }

    pub async fn link_account(
        &self,
        account: OutsideAccount,
        user: &str,
    ) -> Result<LinkedAccount, AccessError> {
        let user = user.to_owned();
        self.change(move |connection, directory| directory.insert_link(connection, account, &user)).await
    }

    /// Revokes the account's keys too.
    pub async fn unlink_account(&self, account: OutsideAccount) -> Result<LinkedAccount, AccessError> {
        self.change(move |connection, directory| {
            let (link, user) = directory.link_of(&account)?.clone();
            connection
                .execute("DELETE FROM linked_accounts WHERE id = ?", [link])
                .map_err(StoreError::from)?;
            Ok(LinkedAccount { account, user })
        })
        .await
    }

    /// The assistant that a checked token stands for. Its key is made when it first comes with these scopes.
    pub async fn linked_identity(
        &self,
        account: OutsideAccount,
        scopes: Scopes,
    ) -> Result<Identity, AccessError> {
        let not_linked = AccessError::NotLinked(account.subject.clone());
        let known = {
            let directory = self.directory.read();
            directory.key_of(directory.link_of(&account)?.0, scopes)
        };
        let make = move |connection: &Connection, directory: &Directory| {
            let (link, user) = directory.link_of(&account)?;
            if let Some(key) = directory.key_of(*link, scopes) {
                return Ok(key);
            }
            let host = account.issuer.split('/').nth(2).and_then(|host| Name::new(host).ok());
            let name = host.unwrap_or_else(|| Name::literal("Outside issuer"));
            let key =
                insert_scoped_key(connection, directory, directory.find_user(user.as_str())?, &name, scopes)?;
            let insert = "INSERT INTO linked_keys (key_id, account) VALUES (?, ?)";
            connection.execute(insert, params![key.to_string(), link]).map_err(StoreError::from)?;
            Ok(key)
        };
        let key = match known {
            Some(key) => key,
            None => self.change(make).await?,
        };
        self.key(key).ok_or(not_linked)
    }
}
