"""The tools, with the names, arguments and result shapes of GitHub's own."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
Content = list[Json]


class RefusedError(Exception):
    """What GitHub would answer with an error status."""


@dataclass
class Forge:
    state: Json

    def repository(self, arguments: Json) -> Json:
        wanted = f"{arguments['owner']}/{arguments['repo']}".lower()
        for name, repository in self.state["repositories"].items():
            if name.lower() == wanted:
                return dict(repository, name=name, url=f"https://github.com/{name}")
        raise RefusedError("404 Not Found")

    def files(self, arguments: Json, branch: str | None) -> dict[str, str]:
        repository = self.repository(arguments)
        name = (branch or repository["default_branch"]).removeprefix("refs/heads/")
        return dict(found(repository["branches"], name))

    def search(self, query: str) -> tuple[list[str], dict[str, Json]]:
        """The words to look for, and the repositories that the query's `repo:` terms leave."""
        terms = query.lower().split()
        only = [term.removeprefix("repo:") for term in terms if term.startswith("repo:")]
        everything = self.state["repositories"].items()
        left = {
            name: repository for name, repository in everything if not only or name.lower() in only
        }
        return [term for term in terms if ":" not in term], left


Run = Callable[[Forge, Json], Content]


@dataclass
class Tool:
    definition: Json
    run: Run


TOOLS: dict[str, Tool] = {}

NUMBER, BOOLEAN = {"type": "number"}, {"type": "boolean"}
STRING = {"type": "string"}
STRINGS = {"type": "array", "items": STRING}
FILE = {
    "type": "object",
    "properties": {"path": STRING, "content": STRING},
    "required": ["path", "content"],
}
TYPES: dict[str, Json] = {
    **dict.fromkeys(["issue_number", "pullNumber", "page", "perPage"], NUMBER),
    **dict.fromkeys(
        ["draft", "maintainer_can_modify", "allow_symlink_write", "minimal_output"], BOOLEAN
    ),
    **dict.fromkeys(["labels", "reviewers"], STRINGS),
    "files": {"type": "array", "items": FILE},
}


def tool(required: str, optional: str = "", *, reads: bool = False) -> Callable[[Run], Run]:
    def register(run: Run) -> Run:
        properties = {name: TYPES.get(name, STRING) for name in f"{required} {optional}".split()}
        definition = {
            "name": run.__name__,
            "description": run.__name__.replace("_", " "),
            "inputSchema": {
                "type": "object",
                "properties": properties,
                "required": required.split(),
            },
            "annotations": {"readOnlyHint": reads},
        }
        TOOLS[run.__name__] = Tool(definition, run)
        return run

    return register


def found(table: Json, key: object) -> Any:
    if str(key) not in table:
        raise RefusedError("404 Not Found")
    return table[str(key)]


def sha(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:40]


def as_text(value: object) -> Content:
    return [{"type": "text", "text": json.dumps(value)}]


def hits(items: list[Json]) -> Content:
    return as_text({"total_count": len(items), "incomplete_results": False, "items": items})


def issue_of(name: str, number: object, issue: Json) -> Json:
    return {
        "number": int(str(number)),
        "title": issue["title"],
        "body": issue["body"],
        "state": "open",
        "html_url": f"https://github.com/{name}/issues/{number}",
        "user": {"login": issue["user"]},
        "assignees": [],
    }


def pull_of(repository: Json, number: object) -> Json:
    pull = found(repository["pulls"], number)
    ends = {
        end: {"ref": pull[end], "sha": sha(repository["branches"][pull[end]])}
        for end in ("head", "base")
    }
    url = f"{repository['url']}/pull/{number}"
    return {"number": int(str(number)), "state": "open", "html_url": url, **pull, **ends}


def set_branch(forge: Forge, arguments: Json, files: dict[str, str]) -> Json:
    forge.repository(arguments)["branches"][arguments["branch"]] = files
    return {
        "ref": f"refs/heads/{arguments['branch']}",
        "object": {"type": "commit", "sha": sha(files)},
    }


@tool("", reads=True)
def get_me(forge: Forge, _: Json) -> Content:
    login = forge.state["user"]
    details = {
        "total_private_repos": sum(one["private"] for one in forge.state["repositories"].values())
    }
    return as_text(
        {"login": login, "id": 1, "profile_url": f"https://github.com/{login}", "details": details}
    )


@tool("method owner repo issue_number", "page perPage", reads=True)
def issue_read(forge: Forge, arguments: Json) -> Content:
    repository, number = forge.repository(arguments), arguments["issue_number"]
    issue = found(repository["issues"], number)
    if arguments["method"] == "get":
        return as_text(issue_of(repository["name"], number, issue))
    return as_text(issue["comments"] if arguments["method"] == "get_comments" else [])


@tool("owner repo", "state labels after perPage", reads=True)
def list_issues(forge: Forge, arguments: Json) -> Content:
    repository = forge.repository(arguments)
    issues = [issue_of(repository["name"], *entry) for entry in repository["issues"].items()]
    pages = {"hasNextPage": False, "hasPreviousPage": False}
    return as_text({"issues": issues, "totalCount": len(issues), "pageInfo": pages})


@tool("owner repo issue_number", "body")
def add_issue_comment(forge: Forge, arguments: Json) -> Content:
    repository, number = forge.repository(arguments), arguments["issue_number"]
    comments = found(repository["issues"], number)["comments"]
    comments.append(
        {
            "id": len(comments) + 1,
            "body": arguments.get("body"),
            "user": {"login": forge.state["user"]},
        }
    )
    url = f"{repository['url']}/issues/{number}#issuecomment-{len(comments)}"
    return as_text({"id": str(len(comments)), "url": url})


@tool("owner repo", "path ref sha", reads=True)
def get_file_contents(forge: Forge, arguments: Json) -> Content:
    files, path = (
        forge.files(arguments, arguments.get("ref")),
        arguments.get("path", "/").strip("/"),
    )
    if path in files:
        uri = f"repo://{forge.repository(arguments)['name']}/contents/{path}"
        resource = {"uri": uri, "mimeType": "text/plain", "text": files[path]}
        return [
            {"type": "text", "text": f"SHA: {sha(files[path])}"},
            {"type": "resource", "resource": resource},
        ]
    folder = f"{path}/" if path else ""
    names = sorted(
        {name.removeprefix(folder).split("/")[0] for name in files if name.startswith(folder)}
    )
    if not names:
        raise RefusedError("404 Not Found")
    return as_text(
        [
            {"type": "file" if folder + n in files else "dir", "name": n, "path": folder + n}
            for n in names
        ]
    )


@tool("owner repo", "page perPage", reads=True)
def list_branches(forge: Forge, arguments: Json) -> Content:
    branches = forge.repository(arguments)["branches"].items()
    return as_text(
        [{"name": name, "sha": sha(files), "protected": False} for name, files in branches]
    )


@tool("owner repo branch", "from_branch")
def create_branch(forge: Forge, arguments: Json) -> Content:
    if arguments["branch"] in forge.repository(arguments)["branches"]:
        raise RefusedError("422 Reference already exists")
    return as_text(
        set_branch(forge, arguments, forge.files(arguments, arguments.get("from_branch")))
    )


@tool("owner repo branch files message")
def push_files(forge: Forge, arguments: Json) -> Content:
    # A branch that is missing starts from the default one.
    exists = arguments["branch"] in forge.repository(arguments)["branches"]
    files = forge.files(arguments, arguments["branch"] if exists else None)
    return as_text(
        set_branch(
            forge, arguments, files | {one["path"]: one["content"] for one in arguments["files"]}
        )
    )


@tool("owner repo branch path content message", "sha allow_symlink_write")
def create_or_update_file(forge: Forge, arguments: Json) -> Content:
    path, content = arguments["path"], arguments["content"]
    head = set_branch(
        forge, arguments, forge.files(arguments, arguments["branch"]) | {path: content}
    )
    commit = {"sha": head["object"]["sha"], "message": arguments["message"]}
    return as_text({"content": {"path": path, "sha": sha(content)}, "commit": commit})


@tool("owner repo branch path message")
def delete_file(forge: Forge, arguments: Json) -> Content:
    files = forge.files(arguments, arguments["branch"])
    found(files, arguments["path"])
    del files[arguments["path"]]
    return as_text({"commit": set_branch(forge, arguments, files)["object"], "content": None})


@tool("owner repo title head base", "body draft maintainer_can_modify reviewers")
def create_pull_request(forge: Forge, arguments: Json) -> Content:
    repository = forge.repository(arguments)
    if not {arguments["head"], arguments["base"]} <= repository["branches"].keys():
        raise RefusedError("422 Validation Failed")
    number = max(map(int, [0, *repository["issues"], *repository["pulls"]])) + 1
    repository["pulls"][str(number)] = {
        key: arguments.get(key) for key in ("title", "body", "head", "base")
    }
    return as_text({"id": str(number), "url": f"{repository['url']}/pull/{number}"})


@tool("owner repo", "state head base page perPage", reads=True)
def list_pull_requests(forge: Forge, arguments: Json) -> Content:
    repository = forge.repository(arguments)
    return as_text([pull_of(repository, number) for number in repository["pulls"]])


@tool("method owner repo pullNumber", "page perPage", reads=True)
def pull_request_read(forge: Forge, arguments: Json) -> Content:
    pull = pull_of(forge.repository(arguments), arguments["pullNumber"])
    return as_text(pull if arguments["method"] == "get" else [])


@tool("query", "sort order page perPage", reads=True)
def search_code(forge: Forge, arguments: Json) -> Content:
    words, repositories = forge.search(arguments["query"])
    return hits(
        [
            {"name": path.rpartition("/")[2], "path": path, "sha": sha(text), "repository": name}
            | {"text_matches": [{"fragment": text}]}
            for name, repository in repositories.items()
            for path, text in repository["branches"][repository["default_branch"]].items()
            if all(word in text.lower() for word in words)
        ]
    )


@tool("query", "owner repo sort order page perPage", reads=True)
def search_issues(forge: Forge, arguments: Json) -> Content:
    words, repositories = forge.search(arguments["query"])
    return hits(
        [
            issue_of(name, number, issue)
            | {"repository_url": f"https://api.github.com/repos/{name}"}
            for name, repository in repositories.items()
            for number, issue in repository["issues"].items()
            if all(word in f"{issue['title']} {issue['body']}".lower() for word in words)
        ]
    )


@tool("query", "sort order minimal_output page perPage", reads=True)
def search_repositories(forge: Forge, arguments: Json) -> Content:
    words, repositories = forge.search(arguments["query"])
    return hits(
        [
            {"name": name.partition("/")[2], "full_name": name, "private": repository["private"]}
            for name, repository in repositories.items()
            if all(word in name.lower() for word in words)
        ]
    )
