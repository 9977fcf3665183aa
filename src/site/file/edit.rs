//! One change to one device. It is made to the exported file, which is then read back, so that it
//! meets every check that a file does.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use toml::{Table, Value};
use uuid::Uuid;

use super::{Imported, Mistake, export, import, options};
use crate::{Bus, InputId, Name, OutputId, SequenceId, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Input,
    Output,
}

/// Keys of the site file, the device's and its board's together. Null takes a key out.
pub type Keys = Map<String, Json>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceEdit {
    pub side: Side,
    pub id: Uuid,
    pub action: Action,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create {
        name: Name,
        keys: Keys,
    },
    Modify {
        name: Option<Name>,
        keys: Keys,
    },
    Delete,
    /// Whatever uses it uses this one instead.
    HandOver(Uuid),
}

/// Something in the site that names a device.
pub struct User {
    pub id: Option<Uuid>,
    /// Such as `"Morning" (sequences)`.
    pub label: String,
    /// Also if an active function starts or calls it.
    pub is_active: bool,
}

impl Side {
    pub fn word(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Output => "output",
        }
    }
}

impl DeviceEdit {
    /// The error is in whole sentences.
    pub fn applied_to(&self, site: &Site) -> Result<Imported, String> {
        let (position, name) = self.find(site).unzip();
        let mut next = site.clone();
        let (position, keys) = match (&self.action, position.zip(name)) {
            (Action::Create { keys, .. }, _) => (None, Some(keys)),
            (_, None) => return Err(format!("The {} no longer exists.", self.side.word())),
            (Action::Modify { name, keys }, Some((position, old))) => {
                // Renamed here, so that whatever names it follows.
                *self.name_at(&mut next, position) = name.clone().unwrap_or(old);
                (Some(position), Some(keys))
            }
            (Action::Delete, Some((_, name))) => {
                let users: Vec<_> = users_of(site, self.id).into_iter().map(|user| user.label).collect();
                if !users.is_empty() {
                    return Err(format!(
                        "{name} is used by {}. Change that first, or hand it to another device with rebind_device.",
                        users.join(", ")
                    ));
                }
                next.outputs.retain(|output| output.id.0 != self.id);
                next.inputs.retain(|input| input.id.0 != self.id);
                (None, None)
            }
            (Action::HandOver(heir), Some(_)) => {
                next = handed_over(site, self.id, *heir).map_err(|error| error.to_string())?;
                (None, None)
            }
        };
        // A file cannot say which of two devices with one name is meant.
        if let Action::Create { name, .. } | Action::Modify { name: Some(name), .. } = &self.action {
            let outputs = site.outputs.iter().map(|output| (output.id.0, &output.name));
            let mut devices = outputs.chain(site.inputs.iter().map(|input| (input.id.0, &input.name)));
            if let Some((_, taken)) = devices.find(|(id, other)| *id != self.id && other.matches(name)) {
                return Err(format!("A device is already called \"{taken}\"."));
            }
        }
        let mut file: Table = export(&next).parse().map_err(|_| "The site cannot be exported.")?;
        if let Some(keys) = keys {
            self.write(&mut file, &next, position, keys)?;
        }
        let Imported { site: read, warnings } = read_back(&file, &next)?;
        // The rest keeps what a file does not show.
        (next.boards, next.outputs, next.inputs) = (read.boards, read.outputs, read.inputs);
        if matches!(self.action, Action::Create { .. }) {
            match self.side {
                Side::Output => {
                    next.outputs.last_mut().into_iter().for_each(|new| new.id = OutputId(self.id))
                }
                Side::Input => next.inputs.last_mut().into_iter().for_each(|new| new.id = InputId(self.id)),
            }
        }
        let boards = std::mem::take(&mut next.boards).into_iter();
        let (used, were_used) = (next.used_boards(), site.used_boards());
        let kept = boards.filter(|it| used.contains(it.name.key()) || !were_used.contains(it.name.key()));
        next.boards = kept.collect();
        Ok(Imported { site: next, warnings })
    }

    fn find(&self, site: &Site) -> Option<(usize, Name)> {
        let all: Vec<_> = match self.side {
            Side::Output => site.outputs.iter().map(|output| (output.id.0, &output.name)).collect(),
            Side::Input => site.inputs.iter().map(|input| (input.id.0, &input.name)).collect(),
        };
        all.iter().position(|(id, _)| *id == self.id).map(|position| (position, all[position].1.clone()))
    }

    fn name_at<'a>(&self, site: &'a mut Site, position: usize) -> &'a mut Name {
        match self.side {
            Side::Output => &mut site.outputs[position].name,
            Side::Input => &mut site.inputs[position].name,
        }
    }

    fn write(
        &self,
        file: &mut Table,
        site: &Site,
        position: Option<usize>,
        keys: &Keys,
    ) -> Result<(), String> {
        let mut list = file.get(self.side.word()).and_then(Value::as_array).cloned().unwrap_or_default();
        let mut boards = file.get("board").and_then(Value::as_table).cloned().unwrap_or_default();
        let mut device =
            position.and_then(|position| list.get(position)?.as_table().cloned()).unwrap_or_default();
        if let Action::Create { name, .. } = &self.action {
            device.insert("name".into(), name.as_str().into());
        }
        let text = |key| keys.get(key).and_then(Json::as_str);
        let named = text("board").or(device.get("board").and_then(Value::as_str));
        let named = named.map(Name::new).transpose().map_err(|error| format!("board: {error}."))?;
        let known = named.as_ref().and_then(|name| site.board(name));
        let before = known.and_then(|board| boards.get(board.name.as_str())?.as_table().cloned());
        let profile = text("profile").or(known.map(|board| &*board.profile));
        let profile = profile.and_then(|name| site.profile_named(name));

        let mut board = before.clone().unwrap_or_default();
        for (key, value) in keys {
            let is_boards = options::is_board_key(key, profile.map(|profile| &**profile));
            set(if is_boards { &mut board } else { &mut device }, key, value)?;
        }
        let name = match (known, named) {
            // Its other devices would be rewired by a call that names none of them.
            (Some(known), _) if keys.contains_key("board") && before.as_ref() != Some(&board) => {
                return Err(format!(
                    "The board \"{}\" exists, with the profile {} and settings of its own. Leave those out, or name a new board.",
                    known.name, known.profile
                ));
            }
            (Some(known), _) => known.name.to_string(),
            (None, Some(new)) => new.to_string(),
            (None, None) => board_for(&board, &boards, site, device.get("name")),
        };
        device.insert("board".into(), name.as_str().into());
        boards.insert(name, board.into());
        match position.and_then(|position| list.get_mut(position)) {
            Some(old) => *old = device.into(),
            None => list.push(device.into()),
        }
        file.extend([(self.side.word().to_owned(), list.into()), ("board".to_owned(), boards.into())]);
        Ok(())
    }
}

/// The board that has just these settings, or else a free name like the device's.
fn board_for(wanted: &Table, boards: &Table, site: &Site, device: Option<&Value>) -> String {
    if let Some((name, _)) = boards.iter().find(|(_, board)| board.as_table() == Some(wanted)) {
        return name.clone();
    }
    let mut name = device.and_then(Value::as_str).unwrap_or_default().to_owned();
    while Name::new(&name).is_ok_and(|name| site.board(&name).is_some()) {
        name += " board";
    }
    name
}

fn set(table: &mut Table, key: &str, value: &Json) -> Result<(), String> {
    if key == "name" {
        return Err("`name` is an argument of its own.".to_owned());
    } else if value.is_null() {
        table.remove(key);
    } else {
        let value = Value::try_from(value).map_err(|_| "A setting holds a value that no key takes.")?;
        table.insert(key.to_owned(), value);
    }
    Ok(())
}

fn read_back(file: &Table, current: &Site) -> Result<Imported, String> {
    let text = toml::to_string(file).map_err(|error| error.to_string())?;
    let mut imported = import(&text, current)
        .map_err(|mistakes| mistakes.found.iter().map(Mistake::unplaced).collect::<Vec<_>>().join(" "))?;
    let places: HashMap<_, _> = current.boards.iter().map(|board| board.name.key()).zip(0..).collect();
    imported.site.boards.sort_by_cached_key(|board| places.get(board.name.key()).unwrap_or(&usize::MAX));
    Ok(imported)
}

/// A bus from the keys of a `[bus.NAME]`.
pub fn bus_of(keys: Table) -> Result<Bus, String> {
    let mut file: Table = export(&Site::default()).parse().map_err(|_| "The site cannot be exported.")?;
    file.insert("bus".into(), Table::from_iter([("given".to_owned(), keys.into())]).into());
    read_back(&file, &Site::default())?.site.buses.pop().ok_or_else(|| "That is no bus.".to_owned())
}

/// What `apply` would warn of.
pub fn warnings(site: &Site) -> Vec<Mistake> {
    import(&export(site), site).map_or_else(|mistakes| mistakes.found, |imported| imported.warnings)
}

/// Found by id in the stored form, so that no kind of function can be forgotten here.
pub fn users_of(site: &Site, device: Uuid) -> Vec<User> {
    let (id, Ok(Json::Object(lists))) = (device.to_string(), serde_json::to_value(site)) else {
        return Vec::new();
    };
    let mut users = Vec::new();
    for (list, items) in &lists {
        for item in items.as_array().map_or(std::slice::from_ref(items), Vec::as_slice) {
            if item["id"] != id.as_str() && item.to_string().contains(&id) {
                let own: Option<Uuid> = item["id"].as_str().and_then(|id| id.parse().ok());
                let is_called = |id: SequenceId| site.is_started_by_function(id) || site.is_in_use(id);
                users.push(User {
                    id: own,
                    label: item["name"].as_str().map_or(list.clone(), |name| format!("\"{name}\" ({list})")),
                    is_active: item["active"] != false || own.map(SequenceId).is_some_and(is_called),
                });
            }
        }
    }
    users
}

fn handed_over(site: &Site, old: Uuid, new: Uuid) -> serde_json::Result<Site> {
    fn replace(value: &mut Json, old: &str, new: &str) {
        match value {
            Json::String(text) if *text == old => new.clone_into(text),
            Json::Array(items) => items.iter_mut().for_each(|item| replace(item, old, new)),
            Json::Object(fields) => {
                let references = fields.iter_mut().filter(|(key, _)| *key != "id");
                references.for_each(|(_, field)| replace(field, old, new));
            }
            _ => {}
        }
    }
    let mut stored = serde_json::to_value(site)?;
    replace(&mut stored, &old.to_string(), &new.to_string());
    serde_json::from_value(stored)
}
