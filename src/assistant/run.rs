//! The agent loop: one model, from the question to an answer.

use headgate_outbound::model::{Citation, Dialogue, Ending, ModelTurn, Picture, ToolCall, ToolResult};
use headgate_store::requests::RequestId;

use crate::models::Model;
use crate::reach::Reach;
use crate::{
    AskError, Assistant, Language, ModelError, Progress, Question, Request, ToolOutput, Usage, markdown,
    own_tools, prompt,
};

const MOST_STEPS: u32 = 20;
const MOST_CALLS_IN_A_STEP: usize = 10;
const MOST_SOURCES: usize = 10;

/// It outlives a run, so that nothing is lost when one fails or runs out of time.
#[derive(Default)]
pub(crate) struct Tally {
    pub model: String,
    pub usage: Usage,
    pub waiting: Vec<RequestId>,
}

pub(crate) struct Said {
    pub text: String,
    pub question: Option<Question>,
    pub links: markdown::Links,
}

pub(crate) enum Halt {
    Model(ModelError),
    /// The first thing that it did was to load a skill that is for another model.
    Prefers(Box<Model>),
    Other(AskError),
}

pub(crate) struct Run<'a> {
    pub assistant: &'a Assistant,
    pub request: &'a Request,
    pub progress: &'a (dyn Fn(Progress) + Send + Sync),
    pub tally: &'a mut Tally,
}

impl Tally {
    pub fn has_used_tools(&self) -> bool {
        self.usage.tool_calls > 0 || self.usage.web_searches > 0
    }

    pub fn interrupted(&self, cause: impl ToString) -> AskError {
        AskError::Interrupted { cause: cause.to_string(), waiting: self.waiting.clone() }
    }
}

impl Run<'_> {
    /// With `may_hand_over`, a skill may choose another model.
    pub async fn with(&mut self, model: &Model, may_hand_over: bool) -> Result<Said, Halt> {
        self.tally.model.clone_from(&model.name);
        let mut reach =
            Reach::of(&self.assistant.gate, self.request, &model.agent).await.map_err(Halt::Other)?;
        let effort = model.agent.model_tier.effort();
        let mut dialogue =
            Dialogue::new(model.endpoint.clone(), effort, reach.system.clone(), reach.tools.clone());
        for turn in &reach.earlier {
            dialogue.add_question(&turn.question);
            dialogue.add_answer(&turn.answer);
        }
        dialogue.add_question(&reach.question);
        let (mut text, mut citations, language) = (String::new(), Vec::new(), self.request.language);
        for step in 1..=MOST_STEPS {
            let turn = self.next_turn(&mut dialogue, &reach).await.map_err(Halt::Model)?;
            text += &turn.text;
            citations.extend(turn.citations);
            // Switching the assistant off ends the runs that are under way.
            let setup = self.assistant.ready_setup().await;
            let setup = setup
                .map_err(|why| Halt::Other(self.tally.interrupted(why.to_string().trim_end_matches('.'))))?;
            let calls = match turn.ending {
                Ending::Paused => continue,
                Ending::Declined => return Err(Halt::Model(ModelError::Declined)),
                Ending::Answered | Ending::CutShort if text.trim().is_empty() => {
                    return Err(Halt::Model(ModelError::Empty));
                }
                Ending::Answered => {
                    return Ok(answer(&reach, text + &source_list(citations, language), language));
                }
                Ending::CutShort => {
                    return Ok(answer(
                        &reach,
                        format!("{text}\n\n{}", prompt::cut_short(language)),
                        language,
                    ));
                }
                Ending::Calls(calls) => calls,
            };
            if let Some(question) = calls.iter().find_map(|call| question_in(call, &reach)) {
                let text = markdown::clean(&format!("{text}\n\n{}", question.text), &reach.links);
                return Ok(Said { text, question: Some(question), links: reach.links });
            }
            if may_hand_over && !self.tally.has_used_tools() {
                let preferred =
                    calls.iter().find_map(|call| Model::called(&setup, preferred_by(call, &reach)?));
                if let Some(preferred) = preferred.filter(|preferred| preferred.endpoint != model.endpoint) {
                    return Err(Halt::Prefers(Box::new(preferred)));
                }
            }
            if step < MOST_STEPS {
                let mut results = self.carry_out(calls, &mut reach).await;
                if let Some(last) = results.last_mut().filter(|_| step + 1 == MOST_STEPS) {
                    last.text += prompt::LAST_STEP;
                }
                dialogue.add_results(results);
                text.clear();
            }
        }
        Err(Halt::Other(self.tally.interrupted(format!("it used up its {MOST_STEPS} steps"))))
    }

    async fn next_turn(&mut self, dialogue: &mut Dialogue, reach: &Reach) -> Result<ModelTurn, ModelError> {
        (self.progress)(Progress::Thinking);
        let usage = &mut self.tally.usage;
        usage.steps += 1;
        let turn = dialogue.next_turn(reach.web_searches().saturating_sub(usage.web_searches)).await?;
        usage.tokens += turn.tokens;
        usage.web_searches = usage.web_searches.saturating_add(turn.web_searches);
        if turn.web_searches > 0 {
            (self.progress)(Progress::WebSearch);
        }
        Ok(turn)
    }

    /// In order, since a later one may rest on an earlier one.
    async fn carry_out(&mut self, calls: Vec<ToolCall>, reach: &mut Reach) -> Vec<ToolResult> {
        let mut results = Vec::new();
        for ToolCall { id, name, arguments } in calls {
            let output = match arguments {
                _ if results.len() >= MOST_CALLS_IN_A_STEP => ToolOutput::error(format!(
                    "Not run: make {MOST_CALLS_IN_A_STEP} calls at a time at most."
                )),
                None => ToolOutput::error("Not run: the arguments are not one JSON object."),
                Some(arguments) => {
                    if let Some(name) = reach.meant(&name, &arguments) {
                        (self.progress)(Progress::Tool { name });
                    }
                    self.tally.usage.tool_calls += 1;
                    reach.call(&name, arguments).await
                }
            };
            self.tally.waiting.extend(output.asked);
            let picture =
                output.image.map(|image| Picture { mime_type: image.mime_type, base64: image.data });
            // Anthropic refuses an empty text.
            let text = if output.text.trim().is_empty() { "(nothing)".to_owned() } else { output.text };
            results.push(ToolResult { call_id: id, text, is_error: output.is_error, picture });
        }
        results
    }
}

/// A model that has met an ambiguous name often asks in plain text, and the person still gets the choices.
fn answer(reach: &Reach, text: String, language: Language) -> Said {
    let mut text = markdown::clean(&text, &reach.links);
    let question = (reach.candidates.len() > 1)
        .then(|| cleaned(Question { text: text.clone(), choices: reach.candidates.clone() }, reach));
    if reach.has_met_unconfirmed {
        text.extend(["\n\n", prompt::unconfirmed(language)]);
    }
    Said { text, question, links: reach.links.clone() }
}

fn cleaned(question: Question, reach: &Reach) -> Question {
    let clean = |text: &String| markdown::clean(text, &reach.links);
    Question { text: clean(&question.text), choices: question.choices.iter().map(clean).collect() }
}

fn question_in(call: &ToolCall, reach: &Reach) -> Option<Question> {
    let arguments =
        call.arguments.as_ref().filter(|_| call.name == own_tools::ASK_USER && reach.offers(&call.name))?;
    Some(cleaned(own_tools::question(arguments)?, reach))
}

fn preferred_by<'a>(call: &ToolCall, reach: &'a Reach) -> Option<&'a str> {
    let arguments = call.arguments.as_ref().filter(|_| call.name == own_tools::LOAD_SKILL)?;
    own_tools::skill(&reach.skills, arguments).ok()?.preferred_model.as_deref()
}

fn source_list(citations: Vec<Citation>, language: Language) -> String {
    let (mut seen, mut list) = (Vec::new(), String::new());
    for Citation { title, url } in citations {
        let Ok(url) = url::Url::parse(&url) else { continue };
        if !seen.contains(&url) && seen.len() < MOST_SOURCES {
            let target = url.as_str().replace('(', "%28").replace(')', "%29");
            list += &format!("\n- [{}]({target})", title.replace(['[', ']', '\\', '`', '\n'], " "));
            seen.push(url);
        }
    }
    if list.is_empty() { list } else { format!("\n\n{}\n{list}", prompt::sources(language)) }
}
