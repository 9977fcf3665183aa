//! What an address tells by its spelling alone. No name is looked up.

use std::net::IpAddr;

use url::Url;

/// `host` is in lower case, without brackets.
pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
}

pub fn is_on_this_machine(url: &Url) -> bool {
    url.host_str().is_some_and(|host| is_loopback(host.trim_matches(['[', ']'])))
}

/// Whether what is sent there, such as a token, is safe from others on the network.
pub fn is_confidential(url: &Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && is_on_this_machine(url)
}

/// With no login, query or fragment, and so with no place for a credential.
pub fn is_bare(url: &Url) -> bool {
    !url.authority().contains('@') && url.query().is_none() && url.fragment().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_confidential_only_on_this_machine() {
        let is = |text: &str| is_confidential(&text.parse().unwrap());
        for url in ["https://a.example", "http://LOCALHOST:1", "http://127.0.0.2", "http://[::1]:1/a"] {
            assert!(is(url), "{url}");
        }
        for url in
            ["http://10.0.0.1", "http://localhost.a.example", "http://localhost@a.example", "ftp://localhost"]
        {
            assert!(!is(url), "{url}");
        }
    }
}
