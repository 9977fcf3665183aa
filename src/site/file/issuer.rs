//! `oauth_issuer` and `oauth_revocation_list`.

use url::Url;

use super::table::{Field, Table};
use crate::{OutsideIssuer, is_bare, is_confidential};

pub fn read(file: &Table) -> Option<OutsideIssuer> {
    let list = file.get("oauth_revocation_list");
    let Some(issuer) = file.get("oauth_issuer") else {
        return list?
            .at
            .refuse("`oauth_revocation_list` needs `oauth_issuer`", "Name the issuer, or remove the list.");
    };
    let revocation_list = list.and_then(|list| secure_url(&list));
    secure_url(&issuer)?;
    Some(OutsideIssuer { issuer: issuer.text()?.to_owned(), revocation_list })
}

/// Whoever could alter the answers from these addresses could make tokens.
pub(super) fn secure_url(field: &Field) -> Option<Url> {
    Url::parse(field.text()?).ok().filter(is_confidential).filter(is_bare).or_else(|| {
        field.at.refuse(
            "this is not a plain https address",
            "Write it like \"https://login.example.org\", with no login, ? or #.",
        )
    })
}
