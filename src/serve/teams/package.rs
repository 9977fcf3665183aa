//! The app package that an administrator uploads to Teams: a manifest and two icons in a flat zip.

use std::io::{Cursor, Write};

use anyhow::{Context, Result};
use headgate_tools::people::{BotSettings, TeamsStatus};
use image::{ImageFormat, Rgba, RgbaImage};
use serde_json::{Value, json};
use url::Url;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

const MANIFEST_VERSION: &str = "1.23";
const ACCENT: [u8; 3] = [0x14, 0x69, 0x5a];

pub fn package(status: &TeamsStatus) -> Result<Vec<u8>> {
    let bot = status.bot.as_ref().context("Teams is not set up; run `headgate teams set` first")?;
    let site = status.endpoint.as_ref().and_then(|endpoint| endpoint.strip_suffix(TeamsStatus::PATH));
    let site = site.context("the site has no public https address; join a relay, or set `public_url`")?;
    let on_accent = |cover: f32| {
        let [red, green, blue] =
            ACCENT.map(|part| (f32::from(part) + (255.0 - f32::from(part)) * cover) as u8);
        Rgba([red, green, blue, 255])
    };
    let files = [
        ("manifest.json", serde_json::to_vec_pretty(&manifest(bot, site)?)?),
        ("color.png", icon(192, 0.6, on_accent)?),
        ("outline.png", icon(32, 1.0, |cover| Rgba([255, 255, 255, (255.0 * cover) as u8]))?),
    ];
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))?;
        zip.write_all(&bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}

fn manifest(bot: &BotSettings, site: &str) -> Result<Value> {
    let commands = [
        ("/status", "What runs, and alarms · 상태"),
        ("/approvals", "What waits for your decision · 승인 대기"),
        ("/stop", "Stop the water at once · 정지"),
        ("/resume", "Release the stop · 재개"),
        ("/help", "How to ask · 도움말"),
        ("/version", "Version and manual · 버전"),
    ];
    let commands = commands.map(|(title, description)| json!({ "title": title, "description": description }));
    let scopes = ["personal", "team", "groupChat"];
    Ok(json!({
        "$schema": format!("https://developer.microsoft.com/json-schemas/teams/v{MANIFEST_VERSION}/MicrosoftTeams.schema.json"),
        "manifestVersion": MANIFEST_VERSION,
        "version": crate::VERSION,
        "id": bot.app_id,
        "developer": {
            "name": bot.organisation, "websiteUrl": format!("{site}/docs"),
            "privacyUrl": format!("{site}/docs/teams"), "termsOfUseUrl": format!("{site}/docs/usage"),
        },
        "name": { "short": bot.name, "full": format!("{} ({})", bot.name, bot.organisation) },
        "description": {
            "short": "Ask about the site, approve what moves, and get its alarms",
            "full": "Answers from the live site in a private chat, and posts a card before anything moves. \
                     In channels and groups it knows nothing of the site.",
        },
        "icons": { "color": "color.png", "outline": "outline.png" },
        "accentColor": format!("#{}", hex::encode(ACCENT)),
        "bots": [{
            "botId": bot.app_id, "scopes": scopes, "isNotificationOnly": false, "supportsFiles": false,
            "commandLists": [{ "scopes": scopes, "commands": commands }],
        }],
        "validDomains": [Url::parse(site)?.host_str()],
    }))
}

/// A drop that takes `share` of the height. `paint` is told how much of a pixel it covers.
fn icon(size: u32, share: f32, paint: impl Fn(f32) -> Rgba<u8>) -> Result<Vec<u8>> {
    // A disc of radius 1, under a tip at height 2: the sides touch it at height 0.5.
    let pixels_in_radius = size as f32 * share / 3.0;
    let pixel = |x: u32, y: u32| {
        let from_middle = |at: u32| (at as f32 + 0.5 - size as f32 / 2.0) / pixels_in_radius;
        let (across, up) = (from_middle(x).abs(), 0.5 - from_middle(y));
        let is_by_side = up * 3f32.sqrt() > across;
        let distance = if is_by_side { (across * 3f32.sqrt() + up) / 2.0 } else { across.hypot(up) } - 1.0;
        paint((0.5 - distance * pixels_in_radius).clamp(0.0, 1.0))
    };
    let mut png = Cursor::new(Vec::new());
    RgbaImage::from_fn(size, size, pixel).write_to(&mut png, ImageFormat::Png)?;
    Ok(png.into_inner())
}
