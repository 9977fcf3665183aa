//! Settings on the devices themselves that would defeat a timer or an "off".

use std::sync::Arc;

use headgate_hal::{Inspector, Verdict};
use headgate_site::{Board, Site};

use super::{About, Finding};

/// Each MQTT board is asked on a connection of its own.
const AT_ONCE: usize = 16;

pub(super) async fn check(site: Arc<Site>, inspector: &Inspector, boards: Vec<Board>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for boards in boards.chunks(AT_ONCE) {
        let mut asking = tokio::task::JoinSet::new();
        for board in boards {
            asking.spawn(of_board(site.clone(), inspector.clone(), board.clone()));
        }
        findings.extend(asking.join_all().await.into_iter().flatten());
    }
    findings.sort_by(|a, b| a.subject.cmp(&b.subject));
    findings
}

async fn of_board(site: Arc<Site>, inspector: Inspector, board: Board) -> Vec<Finding> {
    let outputs = site.outputs.iter().filter(|output| output.board.matches(&board.name));
    let channels: Vec<u16> =
        outputs.flat_map(|output| site.relays(output)).map(|relay| relay.channel).collect();
    let (Some(profile), Some(address)) = (site.profile(&board.name), site.address(&board)) else {
        return Vec::new();
    };
    let about = About("setting", &board.name);
    let found = match inspector.settings(profile, &address, &channels).await {
        Ok(found) => found,
        Err(fault) => {
            return vec![about.warning(format!("its settings are unread: it {fault}"), "Run doctor again.")];
        }
    };
    let (mut findings, mut safe) = (Vec::new(), Vec::new());
    for finding in found {
        let channel = finding.channel.map(|channel| format!(" of channel {channel}")).unwrap_or_default();
        let setting = format!("{}{channel}", finding.setting);
        match finding.verdict {
            Verdict::Safe => safe.push(setting),
            Verdict::Unsafe(value) => {
                findings.push(about.problem(format!("{setting} is {value}"), finding.mend))
            }
            Verdict::Unknown(fault) => findings.push(about.skipped(
                format!("asked for {setting}, it {fault}"),
                format!("Check by hand. {}", finding.mend),
            )),
        }
    }
    findings.extend((!safe.is_empty()).then(|| about.ok(format!("safe: {}", super::some_of(&safe)))));
    findings
}
