//! Playing one scenario, and comparing each call with what it expects.

use std::sync::Arc;

use remit_core::Cause;
use remit_store::Record;
use serde_json::{Value, json};

use super::book::Book;
use super::file::{Answer, Scenario, Step};
use super::form::plain;
use super::rehearsal::{Act, Fate, Played, Rehearsal, reasons};
use super::script::Records;
use super::stage::Stage;
use crate::{Approver, Error, Event, Host, NewTask, Outcome, Session, Verdict};

/// Why a scenario went no further.
pub(super) struct Failure {
    /// In the file.
    pub offset: usize,
    pub message: String,
}

enum Halt {
    /// It did not go as the scenario expects.
    Differs(String),
    Broken(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Broken(error)
    }
}

struct Player<'a> {
    rehearsal: &'a Rehearsal<'a>,
    task: NewTask,
    records: Vec<Arc<Records>>,
}

pub(super) async fn play(
    stage: &Stage,
    book: &Book,
    scenario: &toml::Spanned<Scenario>,
) -> Result<Option<Failure>, Error> {
    let (offset, scenario) = (scenario.span().start, scenario.get_ref());
    let rehearsal = Rehearsal::open(stage).await?;
    let player = Player {
        rehearsal: &rehearsal,
        task: scenario.over(book.file.task.over(stage.props.usual_task())),
        records: vec![Arc::new(scenario.records.to_records()), Arc::clone(&book.records)],
    };
    let steps = async {
        let mut session =
            rehearsal.task(player.task.clone()).await.map_err(|error| (offset, error.into()))?;
        for step in &scenario.steps {
            player.step(&mut session, step.get_ref()).await.map_err(|halt| (step.span().start, halt))?;
        }
        Ok(())
    };
    let halted = steps.await.err();
    rehearsal.close().await?;
    Ok(match halted {
        None => None,
        Some((_, Halt::Broken(error @ Error::Store(_)))) => return Err(error),
        Some((offset, Halt::Broken(error))) => Some(Failure { offset, message: error.to_string() }),
        Some((offset, Halt::Differs(message))) => Some(Failure { offset, message }),
    })
}

impl Player<'_> {
    async fn step(&self, session: &mut Session, step: &Step) -> Result<(), Halt> {
        if let Some(keys) = &step.task {
            *session = self.rehearsal.task(keys.over(self.task.clone())).await?;
        }
        let said = step.say.clone().map(|text| Event::UserTurn { text });
        if let Some(event) = said.or_else(|| step.read.clone().map(Event::Read)) {
            self.rehearsal.gateway.report(&Host::embedded(), session.task_id(), event).await?;
        }
        let (Some((surface, name)), Some(expected)) = (step.called(), step.expect) else { return Ok(()) };
        let arguments = step.args.clone().map_or_else(|| json!({}), |args| args.0);
        let (name, records) = (name.to_owned(), self.records.clone());
        let act = Act { surface, name, arguments, reply: step.reply(), records };
        let mut call = self.call(session, &act).await?;
        call.compare(&act.name, expected, &step.reason.0)?;
        if let Some(answer) = step.answer {
            self.answer(&call.played, answer, step.approver.as_deref()).await?;
            call = self.call(session, &act).await?;
            let expected = if answer == Answer::Deny { Fate::Denied } else { Fate::Runs };
            call.compare(&format!("once it is answered, {}", act.name), expected, &[])?;
        }
        call.compare_shown(step)?;
        step.sent.as_ref().map_or(Ok(()), |wanted| call.compare_sent(&wanted.0))
    }

    async fn call(&self, session: &Session, act: &Act) -> Result<Call, Error> {
        let played = self.rehearsal.play(session, act).await?;
        Ok(Call { records: self.rehearsal.records(&played).await?, played })
    }

    async fn answer(&self, asked: &Played, answer: Answer, by: Option<&str>) -> Result<(), Halt> {
        let gateway = &self.rehearsal.gateway;
        let approver = match by {
            None => Approver::vouched_for("local:approver"),
            Some(name) => (gateway.config().rehearsed_approver(name))
                .ok_or_else(|| Halt::Differs(format!("there is no approver `{name}`")))?,
        };
        let Outcome::NotRun(stop) = &asked.outcome else { return Ok(()) };
        let (review, id) = (gateway.review(), stop.approval.as_deref().unwrap_or_default());
        let approval = review.approval(&approver, id).await?;
        let digest = match answer {
            Answer::Approve | Answer::Deny => Some(approval.digest.clone()),
            Answer::Task | Answer::Always => {
                let is_wanted =
                    |offer: &crate::operation::Offer| offer.project.is_some() == (answer == Answer::Always);
                let shown =
                    approval.to_object().to_json().map(|json| json.node().to_value()).unwrap_or_default();
                let position = approval.intent.offers.iter().position(is_wanted);
                position.and_then(|position| Some(plain(shown.get("offers")?.get(position)?.get("digest")?)))
            }
        };
        let not_offered =
            "the person is not offered this answer; `always` also needs a task with a `project`";
        let digest = digest.ok_or_else(|| Halt::Differs(not_offered.into()))?;
        let verdict = if answer == Answer::Deny { Verdict::Deny } else { Verdict::Approve };
        Ok(review.answer(&approver, id, verdict, &digest).await.map(drop)?)
    }
}

struct Call {
    played: Played,
    records: Vec<Record>,
}

impl Call {
    fn compare(&self, subject: &str, expected: Fate, wanted: &[String]) -> Result<(), Halt> {
        let (fate, mut given) = (self.played.fate, reasons(&self.records));
        given.extend(self.played.code().filter(|code| !given.contains(code) && fate == Fate::Denied));
        // These follow from a slip in the scenario, which must not pass for the refusal that it tests.
        let slip = [Cause::BadArguments, Cause::Missing, Cause::MissingAttribute, Cause::ReadUndecided]
            .map(Cause::code)
            .into_iter()
            .find(|code| fate == Fate::Denied && wanted.is_empty() && given.contains(code));
        let missing = wanted.iter().find(|reason| !given.contains(&reason.as_str()));
        let difference = match (missing, slip) {
            _ if fate != expected => format!("the scenario expects that it {}", expected.phrase()),
            (Some(reason), _) => format!("the scenario expects the reason `{reason}`"),
            (None, Some(code)) => format!("if that is what the scenario tests, add `reason = \"{code}\"`"),
            (None, None) => return Ok(()),
        };
        let details = self.records.iter().filter_map(|record| record.detail.as_deref());
        let details: String = details.flat_map(str::lines).map(|line| format!("\n{line}")).collect();
        Err(Halt::Differs(format!(
            "{subject} {} ({}); {difference}{details}",
            fate.phrase(),
            given.join(", ")
        )))
    }

    fn compare_shown(&self, step: &Step) -> Result<(), Halt> {
        let result = self.played.outcome.clone().into_object().remove("result");
        let result = result.and_then(|result| result.to_json().ok()).map(|json| json.node().to_value());
        let mut shown = String::new();
        result.iter().for_each(|result| spell_out(result, &mut shown));
        // A random id could hold any short text by chance.
        let ids = self.records.iter().flat_map(|record| [&record.id].into_iter().chain(&record.operation));
        let shown = ids.fold(shown, |shown, id| shown.replace(id, "ID"));
        let missing = step.shows.0.iter().find(|text| !shown.contains(*text)).map(|text| ("not ", text));
        let leaked = step.hides.0.iter().find(|text| shown.contains(*text)).map(|text| ("", text));
        let Some((not, text)) = missing.or(leaked) else { return Ok(()) };
        let given = self.played.outcome.clone().into_object().remove("text");
        let given = remit_core::brief(&given.as_ref().and_then(|text| text.as_str()).unwrap_or_default());
        Err(Halt::Differs(format!("the model is {not}shown `{text}`; it gets:\n{given}")))
    }

    fn compare_sent(&self, wanted: &Value) -> Result<(), Halt> {
        let Some(sent) = &self.played.sent else {
            return Err(Halt::Differs("nothing reaches the upstream, though the step has `sent`".into()));
        };
        let mut wanted = wanted.as_object().into_iter().flatten();
        wanted.find(|(name, value)| sent.get(name) != Some(value)).map_or(Ok(()), |(name, value)| {
            let given = sent.get(name).map_or("nothing".into(), Value::to_string);
            Err(Halt::Differs(format!("the upstream gets {given} in `{name}`; the scenario expects {value}")))
        })
    }
}

/// Every key and value, without JSON's escapes.
fn spell_out(value: &Value, text: &mut String) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| spell_out(item, text)),
        Value::Object(members) => members.iter().for_each(|(key, member)| {
            text.extend([key, "\n"]);
            spell_out(member, text);
        }),
        scalar => text.extend([&plain(scalar), "\n"]),
    }
}
