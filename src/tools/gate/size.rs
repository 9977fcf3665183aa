//! Cuts a reply down to what a model can take. It stays valid JSON, and says what it lost.

use serde::Serialize;
use serde_json::{Value, json};

use crate::Object;

/// Left for the envelope and for the account of the cuts.
const RESERVE: usize = 400;
const SHORTEST_CUT_TEXT: usize = 500;
const MOST_REPORTED: usize = 5;

#[derive(Serialize)]
struct Cut {
    path: String,
    kept: usize,
    total: usize,
}

/// One for each character of the East Asian scripts, and half for any other.
pub(super) fn tokens(text: &str) -> usize {
    text.chars().map(|c| if c > '\u{2E7F}' { 2 } else { 1 }).sum::<usize>().div_ceil(2)
}

fn weight(value: &impl Serialize) -> usize {
    tokens(&serde_json::to_string(value).unwrap_or_default())
}

pub(super) fn fit(body: &mut Object, limit: usize) {
    let (before, goal, mut cuts) = (weight(body), limit.saturating_sub(RESERVE), Vec::new());
    let mut omitted = Vec::new();
    while let Some(excess) = weight(body).checked_sub(goal).filter(|excess| *excess > 0) {
        if !trim_object(body, "", excess, &mut cuts) {
            let Some(key) = heaviest_first(body).into_iter().next() else { break };
            body.shift_remove(&key);
            omitted.push(key);
        }
    }
    if !omitted.is_empty() {
        body.insert("_omitted".into(), format!("Too large to show: {}.", omitted.join(", ")).into());
    }
    cuts.truncate(MOST_REPORTED);
    let account = json!({
        "reason": "size_cap", "estimated_tokens_before": before, "estimated_tokens_after": weight(body),
        "limit": limit, "lists_trimmed": cuts,
        "advice": "This is not everything. Ask for fewer targets, a smaller limit or a shorter period.",
    });
    body.insert("_truncated".into(), account);
}

fn heaviest_first(object: &Object) -> Vec<String> {
    let mut keys: Vec<_> = object.keys().filter(|key| !key.starts_with('_')).cloned().collect();
    keys.sort_by_cached_key(|key| std::cmp::Reverse(weight(&object[key])));
    keys
}

/// Takes something from the heaviest part that can lose anything, and returns whether one could.
fn trim_object(object: &mut Object, path: &str, excess: usize, cuts: &mut Vec<Cut>) -> bool {
    for key in heaviest_first(object) {
        let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
        let (total, Some(value)) = (length(&object[&key]), object.get_mut(&key)) else { continue };
        if !trim(value, &path, excess, cuts) {
            continue;
        }
        let kept = length(value);
        if kept < total {
            match cuts.iter_mut().find(|cut| cut.path == path) {
                Some(cut) => cut.kept = kept,
                None => cuts.push(Cut { path, kept, total }),
            }
            object.insert(format!("{key}_truncated"), true.into());
        }
        mend_page(object, kept, total);
        return true;
    }
    false
}

fn length(value: &Value) -> usize {
    value.as_array().map(Vec::len).or(value.as_str().map(|text| text.chars().count())).unwrap_or(0)
}

/// No more than half goes at a time, so that parts of like size share the loss.
fn trim(value: &mut Value, path: &str, excess: usize, cuts: &mut Vec<Cut>) -> bool {
    let (whole, total) = (weight(value), length(value));
    // The product outgrows a 32-bit `usize`.
    let lost = (total as u64 * excess as u64).div_ceil(whole.max(1) as u64).min(total as u64) as usize;
    let fitting = (total - lost).max(total / 2);
    match value {
        Value::Object(object) => trim_object(object, path, excess, cuts),
        // Each target of a call keeps its answer.
        Value::Array(rows) if rows.len() > 1 && rows[0].get("requested").is_none() => {
            rows.truncate(fitting);
            true
        }
        Value::Array(rows) => {
            let mut rows: Vec<_> = rows.iter_mut().enumerate().collect();
            rows.sort_by_cached_key(|(_, row)| std::cmp::Reverse(weight(row)));
            rows.into_iter().any(|(index, row)| trim(row, &format!("{path}[{index}]"), excess, cuts))
        }
        Value::String(text) if total > SHORTEST_CUT_TEXT => {
            *text = text.chars().take(fitting.max(SHORTEST_CUT_TEXT) - 1).chain(['…']).collect();
            true
        }
        _ => false,
    }
}

/// A caller that follows `next_offset` must miss no row.
fn mend_page(object: &mut Object, kept: usize, total: usize) {
    let Some(offset) = object.get("offset").and_then(Value::as_u64) else { return };
    object.insert("truncated".into(), true.into());
    if kept < total && object.get("count") == Some(&total.into()) {
        object.insert("count".into(), kept.into());
        object.insert("next_offset".into(), (offset + kept as u64).into());
    } else {
        object.shift_remove("next_offset");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitted(body: Value) -> Value {
        let Value::Object(mut body) = body else { panic!() };
        fit(&mut body, 2000);
        assert!(weight(&body) <= 2000, "{}", weight(&body));
        body.into()
    }

    #[test]
    fn every_target_keeps_a_share() {
        let answer = |target| json!({ "requested": target, "rows": vec!["관수 시작"; 500] });
        let body =
            fitted(json!({ "results": Vec::from_iter((0..10).map(answer)), "_reading": ["Keep me."] }));
        assert_eq!(body["results"].as_array().unwrap().len(), 10);
        for answer in body["results"].as_array().unwrap() {
            assert!(length(&answer["rows"]) > 10 && answer["rows_truncated"] == true, "{answer}");
        }
        assert_eq!(
            (&body["_reading"][0], &body["_truncated"]["lists_trimmed"][0]["total"]),
            (&json!("Keep me."), &json!(500))
        );
    }

    #[test]
    fn a_cut_page_goes_on_where_it_was_cut() {
        let body = fitted(
            json!({ "count": 5000, "offset": 7, "next_offset": 5007, "results": Vec::from_iter(7..5007) }),
        );
        let last = body["results"].as_array().unwrap().last().unwrap().as_u64().unwrap();
        assert_eq!((&body["next_offset"], &body["count"]), (&json!(last + 1), &json!(last - 6)));
    }

    #[test]
    fn long_text_is_shortened_and_what_cannot_be_is_named() {
        assert_eq!(fitted(json!({ "text": "é".repeat(90_000) }))["text_truncated"], true);
        let wide: Object = (0..2000).map(|number| (number.to_string(), number.into())).collect();
        assert_eq!(fitted(json!({ "wide": wide, "name": "x" }))["_omitted"], "Too large to show: wide.");
    }
}
