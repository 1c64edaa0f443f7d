//! Does one job for each line of input, `[JOB, TEXT]`, and answers `[SECONDS, TEXT]`.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use pulldown_cmark::{Options, Parser, html};
use remit_gateway::{Config, Functions, Gateway, Host, Json, NewTask, Outcome, View};
use serde_json::json;

const CONFIG: &str = r#"
policy = "policy.cedar"
upstreams.app = { library = true, tools.read.tier = 0 }
"#;

#[tokio::main]
async fn main() -> Result<()> {
    let data_dir = std::env::args_os().nth(1).context("bench/doors/run starts this, with a data folder")?;
    let document = Arc::new(Mutex::new(String::new()));
    let read = {
        let document = document.clone();
        move |_| std::future::ready(Ok(document.lock().clone()))
    };
    let app = Functions::new().with("read", "Reads the document.", json!({ "type": "object" }), read);
    let config = Config::from_text(CONFIG, "permit (principal, action, resource);", &|_| None)?;
    let gateway = Gateway::builder(config).functions("app", app).start(Path::new(&data_dir)).await?;
    let task =
        NewTask { user: "sam".into(), tenant: "acme".into(), view: View::Complete, ..NewTask::default() };
    let token = gateway.open_task(&Host::embedded(), task).await?.token;
    let session = gateway.session(&token).await?.context("the task has expired")?;

    for line in std::io::stdin().lines() {
        let (job, text): (String, String) = serde_json::from_str(&line?)?;
        document.lock().clone_from(&text);
        let began = Instant::now();
        let answer = match job.as_str() {
            "guarded" => match session.call("read", Json::from_serialize(&json!({}))?).await {
                Outcome::Done(result) => result.to_json()?.raw().to_owned(),
                Outcome::NotRun(refusal) => bail!("the call was refused: {}", refusal.code),
                Outcome::Failed(error) => return Err(error.into()),
            },
            "unguarded" => json!({ "content": [{ "type": "text", "text": *document.lock() }] }).to_string(),
            "convert" => converted(&text),
            "markdown" => ammonia::clean(&converted(&text)),
            "html" => ammonia::clean(&text),
            _ => bail!("there is no job {job}"),
        };
        let seconds = began.elapsed().as_secs_f64();
        writeln!(std::io::stdout(), "{}", serde_json::to_string(&(seconds, answer))?)?;
    }
    Ok(gateway.shutdown().await?)
}

fn converted(markdown: &str) -> String {
    let mut page = String::new();
    html::push_html(&mut page, Parser::new_ext(markdown, Options::ENABLE_TABLES));
    page
}
