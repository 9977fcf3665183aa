//! A site written out.

use toml_writer::{ToTomlKey, TomlKeyBuilder};
use uuid::Uuid;

use super::notify::describe_recipient;
use super::settings::{self, Describer, Settings, Value, day_key, string};
use crate::{InputId, Name, OutputId, Site};

/// The text that [`import`](super::import) reads back as the same site. It holds broker passwords.
pub fn export(site: &Site) -> String {
    let describer = Describer::new(&[site]);
    let listed = |kind, name, settings| format!("\n[[{kind}]]\nname = {}\n{}", string(name), lines(settings));
    let headed = |kind, name: &Name, settings| {
        let name = TomlKeyBuilder::new(name.as_str());
        format!(
            "\n[{kind}.{}]\n{}",
            name.as_unquoted().unwrap_or(name.as_basic()).to_toml_key(),
            lines(settings)
        )
    };
    let mut text = format!("name = {}\n{}", string(&site.name), lines(settings::general(site)));
    text.extend(site.places.iter().map(|place| listed("place", &place.name, describer.place(place))));
    text.extend(site.buses.iter().map(|bus| headed("bus", &bus.name, settings::bus(bus))));
    text.extend(
        site.profiles
            .iter()
            .map(|own| format!("\n[profile.{}]\n{}", own.name, lines(settings::profile(own)))),
    );
    text.extend(site.boards.iter().map(|board| headed("board", &board.name, settings::board(board))));
    text.extend(site.outputs.iter().map(|output| listed("output", &output.name, describer.output(output))));
    text.extend(site.inputs.iter().map(|input| listed("input", &input.name, describer.input(input))));
    text.extend(
        site.functions
            .iter()
            .map(|each| listed("function", &each.name, super::functions::settings(site, each))),
    );
    text.extend(site.alarms.iter().map(|rule| listed("alarm", &rule.name, describer.alarm(rule))));
    text.extend(site.recipients.iter().map(|each| listed("notify", &each.name, describe_recipient(each))));
    text.extend(site.sequences.iter().map(|each| listed("sequence", &each.name, describer.sequence(each))));
    text
}

/// The keys that [`export`] writes for one output or input, and then those for its board.
pub fn export_device(site: &Site, device: Uuid) -> Option<[String; 2]> {
    let describer = Describer::new(&[site]);
    let output = site.output(OutputId(device)).map(|it| (describer.output(it), &it.board));
    let (own, board) =
        output.or_else(|| site.input(InputId(device)).map(|it| (describer.input(it), &it.board)))?;
    Some([own, settings::board(site.board(board)?)].map(lines))
}

fn lines(settings: Settings) -> String {
    let mut text = String::new();
    let mut open_day = None;
    for setting in settings.0.into_iter().filter(|setting| !setting.implied) {
        if let Some(day) = setting.day.filter(|day| open_day.replace(*day) != Some(*day)) {
            text += &format!("\n[sequence.on.{}]\n", day_key(day));
        }
        let value = match setting.value {
            Value::Plain(value) | Value::Secret(value) => value,
            Value::Steps(entries) if entries.is_empty() => "[]".to_owned(),
            Value::Steps(entries) => format!("[\n  {},\n]", entries.join(",\n  ")),
        };
        text += &format!("{} = {value}\n", setting.key);
    }
    text
}
