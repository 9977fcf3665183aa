//! How two sites differ, in the site file's own terms.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::hash::Hash;

use serde::{Deserialize, Serialize};

use super::file::notify::describe_recipient;
use super::file::settings::{self, Describer, Setting, Settings, Value, day_key};
use super::{Name, Site};

/// Shown as one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    pub subject: Subject,
    /// Its name afterwards, if it is still there.
    pub name: Name,
    pub edit: Edit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Site,
    Place,
    Bus,
    Profile,
    Board,
    Output,
    Input,
    Sequence,
    Function,
    Alarm,
    /// Of `[[notify]]`.
    Target,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Edit {
    Added,
    Removed,
    Renamed {
        from: Name,
    },
    /// The values are TOML, and `None` where the field is not set.
    Changed {
        field: String,
        before: Option<String>,
        after: Option<String>,
    },
    /// It is the first of its kind to stand at another place in the list.
    Moved,
    /// It differs only in what the file does not show, such as the time of a step that is off.
    Unlisted,
}

/// Empty exactly when the sites are equal. Never holds a password.
pub fn diff(old: &Site, new: &Site) -> Vec<Difference> {
    let describer = Describer::new(&[old, new]);
    let of_site = |edit| Difference { subject: Subject::Site, name: new.name.clone(), edit };
    let general = edits((&old.name, settings::general(old)), (&new.name, settings::general(new)));
    let mut found: Vec<_> = general.into_iter().map(of_site).collect();
    found.extend(compare(
        Subject::Place,
        &old.places,
        &new.places,
        |p| (p.id, &p.name),
        |p| describer.place(p),
    ));
    found.extend(compare(Subject::Bus, &old.buses, &new.buses, |b| (b.name.key(), &b.name), settings::bus));
    let [old_profiles, new_profiles] = [old, new].map(|site| {
        site.profiles.iter().filter_map(|own| Some((Name::new(&own.name).ok()?, own))).collect::<Vec<_>>()
    });
    found.extend(compare(
        Subject::Profile,
        &old_profiles,
        &new_profiles,
        |p| (p.0.key(), &p.0),
        |p| settings::profile(p.1),
    ));
    found.extend(compare(
        Subject::Board,
        &old.boards,
        &new.boards,
        |b| (b.name.key(), &b.name),
        settings::board,
    ));
    found.extend(compare(
        Subject::Output,
        &old.outputs,
        &new.outputs,
        |o| (o.id, &o.name),
        |o| describer.output(o),
    ));
    found.extend(compare(
        Subject::Input,
        &old.inputs,
        &new.inputs,
        |i| (i.id, &i.name),
        |i| describer.input(i),
    ));
    found.extend(compare(
        Subject::Sequence,
        &old.sequences,
        &new.sequences,
        |s| (s.id, &s.name),
        |s| describer.sequence(s),
    ));
    // Each is described by the site that it is in.
    let [old_functions, new_functions] =
        [old, new].map(|site| site.functions.iter().map(|own| Within(own, site)).collect::<Vec<_>>());
    found.extend(compare(
        Subject::Function,
        &old_functions,
        &new_functions,
        |f| (f.0.id, &f.0.name),
        |f| super::file::functions::settings(f.1, f.0),
    ));
    found.extend(compare(
        Subject::Alarm,
        &old.alarms,
        &new.alarms,
        |a| (a.id, &a.name),
        |a| describer.alarm(a),
    ));
    found.extend(compare(
        Subject::Target,
        &old.recipients,
        &new.recipients,
        |r| (r.id, &r.name),
        describe_recipient,
    ));
    if found.is_empty() && old != new {
        found.push(of_site(Edit::Unlisted));
    }
    found
}

struct Within<'a>(&'a super::Function, &'a Site);

impl PartialEq for Within<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

fn compare<'a, T: PartialEq, Id: Eq + Hash>(
    subject: Subject,
    old: &'a [T],
    new: &'a [T],
    identify: impl Fn(&'a T) -> (Id, &'a Name),
    describe: impl Fn(&T) -> Settings,
) -> Vec<Difference> {
    let (id, name) = (|item| identify(item).0, |item| identify(item).1);
    let difference = |item, edit| Difference { subject, name: name(item).clone(), edit };
    let before: HashMap<_, _> = old.iter().map(|item| (id(item), item)).collect();
    let after: HashSet<_> = new.iter().map(id).collect();
    let (kept, removed): (Vec<_>, Vec<_>) = old.iter().partition(|item| after.contains(&id(item)));

    let mut found: Vec<_> = removed.into_iter().map(|item| difference(item, Edit::Removed)).collect();
    for item in new {
        let edits = match before.get(&id(item)) {
            None => vec![Edit::Added],
            Some(was) if *was == item => continue,
            Some(was) => edits((name(was), describe(was)), (name(item), describe(item))),
        };
        let unlisted = edits.is_empty().then_some(Edit::Unlisted);
        found.extend(edits.into_iter().chain(unlisted).map(|edit| difference(item, edit)));
    }
    let mut in_both_orders = new.iter().filter(|item| before.contains_key(&id(item))).zip(kept);
    let moved = in_both_orders.find(|(item, was)| id(item) != id(was));
    found.extend(moved.map(|(item, _)| difference(item, Edit::Moved)));
    found
}

fn edits((old_name, old): (&Name, Settings), (new_name, new): (&Name, Settings)) -> Vec<Edit> {
    fn value<'a>(settings: &'a Settings, like: &Setting) -> Option<&'a Value> {
        settings.0.iter().find(|own| (own.day, &own.key) == (like.day, &like.key)).map(|own| &own.value)
    }
    let dropped = old.0.iter().filter(|setting| value(&new, setting).is_none());
    let changed = new.0.iter().chain(dropped).filter_map(|setting| {
        let (before, after) = (value(&old, setting), value(&new, setting));
        (before != after).then(|| Edit::Changed {
            field: setting
                .day
                .map_or(setting.key.to_string(), |day| format!("on.{}.{}", day_key(day), setting.key)),
            before: before.map(|value| show(value, after)),
            after: after.map(|value| show(value, before)),
        })
    });
    (old_name != new_name)
        .then(|| Edit::Renamed { from: old_name.clone() })
        .into_iter()
        .chain(changed)
        .collect()
}

/// Steps that `other` also has at its start or end are shown as `…`.
fn show(value: &Value, other: Option<&Value>) -> String {
    let (own, other) = match (value, other) {
        (Value::Plain(text), _) => return text.clone(),
        (Value::Secret(_), _) => return "(hidden)".to_owned(),
        (Value::Steps(own), Some(Value::Steps(other))) => (own, other.as_slice()),
        (Value::Steps(own), _) => (own, [].as_slice()),
    };
    let head = own.iter().zip(other).take_while(|(a, b)| a == b).count();
    let tail = own[head..].iter().rev().zip(other[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let same = |count: usize| (count > 0).then_some("…").into_iter();
    let differing = own[head..own.len() - tail].iter().map(String::as_str);
    format!("[{}]", same(head).chain(differing).chain(same(tail)).collect::<Vec<_>>().join(", "))
}

impl Difference {
    /// All the settings of a board or device that was added to `site`, defaults included.
    pub fn added_settings(&self, site: &Site) -> Option<String> {
        let describer = Describer::new(&[site]);
        let settings = match (self.subject, &self.edit) {
            (Subject::Board, Edit::Added) => settings::board(site.board(&self.name)?),
            (Subject::Output, Edit::Added) => {
                describer.output(site.outputs.iter().find(|it| it.name == self.name)?)
            }
            (Subject::Input, Edit::Added) => {
                describer.input(site.inputs.iter().find(|it| it.name == self.name)?)
            }
            _ => return None,
        };
        let pairs =
            settings.0.iter().map(|setting| format!("{} = {}", setting.key, show(&setting.value, None)));
        Some(pairs.collect::<Vec<_>>().join(", "))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (noun, name) = (format!("{:?}", self.subject).to_lowercase(), &self.name);
        match &self.edit {
            Edit::Added => write!(f, "added {noun} \"{name}\""),
            Edit::Removed => write!(f, "removed {noun} \"{name}\""),
            Edit::Renamed { from } => write!(f, "renamed {noun} \"{from}\" to \"{name}\""),
            Edit::Changed { field, before, after } => {
                let [before, after] = [before, after].map(|value| value.as_deref().unwrap_or("(not set)"));
                write!(f, "changed {noun} \"{name}\": {field} from {before} to {after}")
            }
            Edit::Moved => write!(f, "changed the order of the list, starting at {noun} \"{name}\""),
            Edit::Unlisted => {
                write!(f, "changed {noun} \"{name}\": details that the site file does not show")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{EXAMPLE, edited, example, load};

    fn lines(before: &str, after: &str) -> Vec<String> {
        let old = load(before, &Site::default());
        diff(&old, &load(after, &old)).iter().map(Difference::to_string).collect()
    }

    #[test]
    fn each_edit_is_one_line() {
        let late = format!("{EXAMPLE}[sequence.on.wed]\nevery = \"2h\"");
        for (after, line) in [
            (edited("max_on = \"3h\"", ""), r#"changed output "Pump": max_on from "3h" to "12h""#),
            (
                edited("place = \"Bench A\"", ""),
                r#"changed output "Valve A": place from "Bench A" to (not set)"#,
            ),
            (edited("unit = 2", "unit = 3"), r#"changed board "air": unit from 2 to 3"#),
            (EXAMPLE.replace("\"Pump\"", "\"Well\""), r#"renamed output "Pump" to "Well""#),
            (edited("Riverside Nursery", "Hill"), r#"renamed site "Riverside Nursery" to "Hill""#),
            (late, r#"changed sequence "Morning": on.wed.every from (not set) to "2h""#),
            (
                edited("10m", "12m"),
                r#"changed sequence "Morning": steps from [{ outputs = ["Valve A"], run = "10m" }, …] to [{ outputs = ["Valve A"], run = "12m" }, …]"#,
            ),
        ] {
            assert_eq!(lines(EXAMPLE, &after), [line]);
        }
        let more = format!("{EXAMPLE}[board.soil]\nprofile = \"sim-soil\"");
        assert_eq!(lines(EXAMPLE, &more), [r#"added board "soil""#]);
        assert_eq!(lines(&more, EXAMPLE), [r#"removed board "soil""#]);
    }

    #[test]
    fn a_changed_password_is_reported_but_not_shown() {
        let login =
            |password| edited("url =", &format!("username = \"me\"\npassword = \"{password}\"\nurl ="));
        assert_eq!(
            lines(&login("one"), &login("two")),
            [r#"changed bus "broker": password from (hidden) to (hidden)"#]
        );
    }

    #[test]
    fn what_the_file_does_not_show_still_counts() {
        let old = example();
        let edits = |edit: fn(&mut Site)| {
            let mut new = old.clone();
            edit(&mut new);
            diff(&old, &new).into_iter().map(|difference| difference.edit).collect::<Vec<_>>()
        };
        assert_eq!(edits(|_| {}), []);
        assert_eq!(edits(|site| site.outputs.swap(1, 2)), [Edit::Moved]);
        assert_eq!(edits(|site| site.sequences[0].steps[0].id = crate::StepId::random()), [Edit::Unlisted]);
    }
}
