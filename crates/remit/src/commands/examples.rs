//! Examples for `--help`, for the commands that do not bring their own.

pub const START: &str = "Examples:
  remit demo --console    see it stop a fooled agent
  remit init              protect the coding agents in this project
  remit help init         more examples, as for each command";

pub const SERVE: &str = "Examples:
  remit serve --config remit.toml --data-dir data
  remit serve --listen 0.0.0.0:7380 --log-format json";

pub const STDIO: &str = "Examples, as the command of an MCP client:
  remit stdio --config /etc/remit/remit.toml --client editor --project /srv/app";

pub const SCHEMA: &str = "Examples:
  remit schema config > remit.schema.json
  remit schema cedar --config remit.toml";

pub const OPENAPI: &str = "Examples:
  remit openapi shop.yaml > draft.toml";

pub const APPROVALS: &str = "Examples:
  remit approvals watch
  remit approvals approve ID --for project
  remit approvals list --url https://remit.example.com";

pub const OPERATIONS: &str = "Examples:
  remit operations list
  remit operations show ID";

pub const REVOKE: &str = "Examples:
  remit revoke user sam --tenant acme
  remit revoke tool send_email";

pub const RESTORE: &str = "Examples:
  remit restore tool send_email";

pub const RULES: &str = "Examples:
  remit rules list
  remit rules remove ID";

pub const EXPLAIN: &str = "Examples, with the id that ends a refusal's text:
  remit explain ID";

pub const TASKS: &str = "Examples:
  remit tasks list
  remit tasks reset ID";

pub const LABELS: &str = "Examples:
  remit labels show
  remit labels show --tenant acme";

pub const UNDO: &str = "Examples, with the id of the decision that changed the file:
  remit undo ID";

pub const LOGIN: &str = "Examples, with an upstream's name:
  remit login tracker
  remit logout tracker";

pub const PINS: &str = "Examples:
  remit pins list
  remit pins export > remit.lock";

pub const AUDIT: &str = "Examples:
  remit audit tail --follow
  remit audit search --outcome denied
  remit audit verify";

#[cfg(test)]
mod tests {
    use clap::{Command, CommandFactory, Parser};

    use crate::Cli;

    fn examples_of(command: &Command) -> Vec<String> {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let lines =
            help.lines().filter_map(|line| line.strip_prefix("  ")).filter(|line| line.starts_with("remit "));
        let own = lines.filter_map(|line| line.split(['>', '|', '<', '#']).next()?.split("  ").next());
        own.map(str::to_owned).chain(command.get_subcommands().flat_map(examples_of)).collect()
    }

    #[test]
    fn each_command_has_examples_that_it_takes() {
        for command in Cli::command().get_subcommands() {
            let examples = examples_of(command);
            assert!(!examples.is_empty(), "{command} has no example");
            for example in examples {
                let parsed = Cli::try_parse_from(shlex::split(&example).unwrap());
                assert_eq!(parsed.err().map(|error| error.to_string()), None, "{example}");
            }
        }
    }
}
