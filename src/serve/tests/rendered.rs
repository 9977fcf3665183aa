//! Sends a form with the fields that its page really has, as a browser would.

use html5gum::{StartTag, Token, Tokenizer};

use super::Answer;
use super::browser::{Browser, encode};

#[derive(Default)]
struct Form {
    action: String,
    controls: Vec<Control>,
}

struct Control {
    tag: StartTag<()>,
    /// What stands between its tags, or a select's chosen option.
    content: Option<String>,
}

fn attribute(tag: &StartTag<()>, name: &str) -> Option<String> {
    tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value).into_owned())
}

impl Control {
    fn get(&self, name: &str) -> Option<String> {
        attribute(&self.tag, name)
    }

    fn is_button(&self) -> bool {
        &self.tag.name[..] == b"button"
    }

    /// `None` if it sends nothing. To type a checkbox's value ticks it, and to type anything else clears it.
    fn field(&self, typed: &[(&str, &str)]) -> Option<(String, String)> {
        let name = self.get("name").filter(|_| self.get("disabled").is_none())?;
        let (value, given) = (self.get("value"), typed.iter().find(|(field, _)| *field == name));
        let value = match (self.get("type").as_deref(), given) {
            (Some("checkbox"), Some(_)) => {
                value.filter(|value| typed.contains(&(name.as_str(), value.as_str())))?
            }
            (Some("checkbox"), None) => self.get("checked").and(value)?,
            (Some("hidden"), _) | (_, None) => value.or(self.content.clone()).unwrap_or_default(),
            (_, Some((_, text))) => (*text).to_owned(),
        };
        Some((name, value))
    }
}

fn forms_of(html: &str) -> Vec<Form> {
    let (mut forms, mut form, mut is_inside) = (Vec::new(), Form::default(), false);
    for Ok(token) in Tokenizer::new(html) {
        match (token, form.controls.last_mut()) {
            (Token::StartTag(tag), last) => match (&tag.name[..], last) {
                (b"form", _) => {
                    form = Form { action: attribute(&tag, "action").unwrap(), controls: Vec::new() }
                }
                (b"option", Some(select))
                    if select.content.is_none() || attribute(&tag, "selected").is_some() =>
                {
                    select.content = attribute(&tag, "value");
                }
                (name @ (b"input" | b"select" | b"textarea" | b"button"), _) => {
                    is_inside = matches!(name, b"textarea" | b"button");
                    form.controls.push(Control { tag, content: None });
                }
                _ => {}
            },
            (Token::String(text), Some(last)) if is_inside => {
                last.content.get_or_insert_default().push_str(&String::from_utf8_lossy(&text));
            }
            (Token::EndTag(tag), _) => match &tag.name[..] {
                b"form" => forms.push(std::mem::take(&mut form)),
                b"textarea" | b"button" => is_inside = false,
                _ => {}
            },
            _ => {}
        }
    }
    forms
}

impl Browser<'_> {
    /// Opens the page, types, and presses the first button with this label that posts to `action`.
    pub async fn press(&mut self, page: &str, action: &str, label: &str, typed: &[(&str, &str)]) -> Answer {
        let forms = forms_of(&self.get(page).await.body);
        let mut all = forms.iter().flat_map(|form| form.controls.iter().map(move |each| (form, each)));
        let found = all.find(|(form, each)| {
            each.is_button()
                && each.get("formaction").as_ref().unwrap_or(&form.action) == action
                && each.content.as_ref().is_some_and(|text| text.trim().starts_with(label))
        });
        let (form, button) = found.unwrap_or_else(|| panic!("{page} has no {label:?} for {action}"));
        for (name, _) in typed {
            assert!(form.controls.iter().any(|each| each.get("name").as_deref() == Some(*name)), "no {name}");
        }
        let sent = form.controls.iter().filter(|each| !each.is_button()).chain([button]);
        let fields: Vec<_> = sent.filter_map(|each| each.field(typed)).collect();
        let fields: Vec<_> = fields.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        self.send(&format!("POST /{action}"), &encode(&fields)).await
    }

    /// [`Self::press`] for a form that goes straight to a tool, and must succeed.
    pub async fn act(&mut self, page: &str, tool: &str, label: &str, typed: &[(&str, &str)]) {
        let answer = self.press(page, &format!("do/{tool}"), label, typed).await;
        let told = answer.body.split("<main").nth(1);
        assert_eq!(answer.status, 303, "{tool}: {told:?}");
        assert!(!answer.header("location").starts_with("/sign-in"), "{tool}");
    }
}
