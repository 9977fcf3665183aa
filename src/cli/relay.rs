//! `headgate relay`: the relay itself, and enrolment at both ends.

use std::io::Read;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use clap::{Args, Subcommand};
use headgate_relay::site::{self, CertificateSource, Enrolment, Refused};
use headgate_relay::{Endpoint, SiteName, Ticket, hub};
use headgate_site::duration;
use headgate_store::{Folder, StoreError};
use url::Url;

use super::arguments::Format;
use super::{print, runtime, serving};
use crate::daemon;

const RELAY_FOLDER: &str = "/var/lib/headgate-relay";
const LONGEST_TICKET: u64 = 8 << 10;

#[derive(Args)]
pub struct Relay {
    /// The address for both sites and visitors
    #[arg(long, value_name = "ADDR", default_value = "[::]:443")]
    listen: SocketAddr,
    /// How long a site is away before its webhook is called [default: 1m]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    away_after: Option<Duration>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// On the relay: enrol a site, and print its ticket
    Add {
        /// The site's public DNS name, such as farm.example.com
        name: SiteName,
        /// Where the site dials the relay; visitors use the same port [default: NAME:443]
        #[arg(long, value_name = "HOST[:PORT]")]
        address: Option<Endpoint>,
        /// Gets a POST when the site is away, and when it is back
        #[arg(long, value_name = "URL")]
        webhook: Option<Url>,
    },
    /// On the relay: void a site's ticket, and cut its link
    Revoke { name: SiteName },
    /// On the relay: list the sites, and which are linked
    List(Format),
    /// On a site: link to the relay that issued a ticket
    ///
    /// Without --certificate, the site gets its certificate from Let's Encrypt, whose terms you thereby accept.
    Join(Join),
    /// On a site: stop using the relay
    Leave,
    /// On a site: check DNS, the tunnel and the certificate, and say how to mend them
    Check(Format),
}

#[derive(Args)]
struct Join {
    /// What `headgate relay add` printed, or - for standard input
    ticket: String,
    /// A contact for the certificate authority
    #[arg(long, value_name = "ADDRESS", conflicts_with = "certificate")]
    email: Option<String>,
    /// Another ACME authority's directory
    #[arg(long, value_name = "URL", default_value = CertificateSource::LETS_ENCRYPT, conflicts_with = "certificate")]
    acme_directory: Url,
    /// Your own certificate and chain, as PEM. It is read again when it changes
    #[arg(long, value_name = "FILE", requires = "key")]
    certificate: Option<PathBuf>,
    /// Its private key, as PEM
    #[arg(long, value_name = "FILE", requires = "certificate")]
    key: Option<PathBuf>,
}

/// `data` is what --data says, and `site` the folder that a site would use.
pub fn run(data: Option<&Path>, site: &Folder, Relay { listen, away_after, command }: Relay) -> Result<()> {
    let relay = &Folder::new(data.unwrap_or(Path::new(RELAY_FOLDER)));
    match command {
        None => {
            serving::serve(daemon::relay::run(relay, listen, away_after.unwrap_or(hub::Relay::AWAY_AFTER)))
        }
        Some(Command::Add { name, address, webhook }) => {
            let ticket = hub::add(relay, name, address, webhook)?;
            print::note(&format!(
                "Point {} at this machine in DNS, and run `sudo headgate relay join TICKET` on the site.\n\
                 The ticket is a secret, and is shown only now.",
                ticket.name
            ));
            print::line(ticket.expose()?)
        }
        Some(Command::Revoke { name }) => {
            hub::revoke(relay, &name)?;
            print::line(format!("Revoked {name}."))
        }
        Some(Command::List(format)) => list(relay, format),
        Some(Command::Join(arguments)) => join(site, arguments),
        Some(Command::Leave) => {
            Enrolment::remove(site)?;
            print::line("This site no longer uses the relay. Its ticket is good until the relay revokes it.")
        }
        Some(Command::Check(format)) => check(site, format),
    }
}

fn list(folder: &Folder, format: Format) -> Result<()> {
    let sites = hub::list(folder)?;
    if format.json {
        return print::json(&sites);
    }
    let rows = sites.into_iter().map(|site| {
        let (link, since) =
            (if site.linked { "linked" } else { "away" }, site.since.map(|since| since.to_string()));
        [site.name.to_string(), link.to_owned(), since.unwrap_or_default(), site.webhook.unwrap_or_default()]
    });
    print::table(["site", "link", "since", "webhook"], rows)
}

fn join(folder: &Folder, Join { mut ticket, email, acme_directory, certificate, key }: Join) -> Result<()> {
    ensure!(folder.database().try_exists()?, StoreError::NotInitialised(folder.path().to_owned()));
    if ticket == "-" {
        ticket.clear();
        std::io::stdin()
            .take(LONGEST_TICKET)
            .read_to_string(&mut ticket)
            .context("cannot read the ticket")?;
    }
    // Parsed here, since clap would quote a faulty ticket in its error.
    let ticket: Ticket = ticket.parse()?;
    let is_address = |email: &String| email.contains('@') && !email.contains([' ', ',', ':']);
    ensure!(email.as_ref().is_none_or(is_address), "--email takes one address, such as you@example.com");
    let certificate = match certificate.zip(key) {
        Some((certificate, key)) => CertificateSource::Own {
            certificate: std::path::absolute(certificate)?,
            key: std::path::absolute(key)?,
        },
        None => CertificateSource::Acme { directory: acme_directory, contact: email },
    };
    match runtime()?.block_on(site::verify(&ticket)) {
        Err(error) if error.is::<Refused>() => return Err(error),
        Err(error) => {
            print::warnings([format!("{} cannot be used yet, and is tried again: {error:#}", ticket.relay)])
        }
        Ok(_) => {}
    }
    let url = ticket.url();
    Enrolment { ticket, certificate }.save(folder)?;
    if let Some(own) = folder.load_last_good().ok().and_then(|site| site.public_url).filter(|own| *own != url)
    {
        print::warnings([format!(
            "links still begin with {own}; take `public_url` out of the site file to use the relay's"
        )]);
    }
    print::line(format!("This site is now {url}. `headgate relay check` shows how far it has come."))
}

fn check(folder: &Folder, format: Format) -> Result<()> {
    let findings = runtime()?.block_on(site::check(folder))?;
    ensure!(!findings.is_empty(), "this site has not joined a relay");
    if format.json {
        print::json(&findings)?;
    } else {
        for finding in &findings {
            let (link, found) = (finding.link.label(), &finding.found);
            print::line(match &finding.mend {
                None => format!("ok    {link}: {found}"),
                Some(mend) => format!("FAIL  {link}: {found}\n      {mend}"),
            })?;
        }
    }
    ensure!(
        findings.iter().all(|finding| finding.mend.is_none()),
        "the site cannot be relied on from outside"
    );
    Ok(())
}
