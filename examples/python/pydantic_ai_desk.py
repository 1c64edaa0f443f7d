import sys

from pydantic_ai import Agent, DeferredToolRequests
from remit import connect
from remit.pydantic_ai import resume, toolset

model, request = sys.argv[1:]
sam, mails = {"projects": ["printers"], "groups": ["support"]}, {"send_email": 5}
task = connect().open_task("sam", "acme", request, attributes=sam, grants=mails, view="complete")
agent = Agent(model, toolsets=[toolset(task)], output_type=[str, DeferredToolRequests])
result = agent.run_sync(request)
while isinstance(result.output, DeferredToolRequests):
    answers = resume(task, result.output)
    result = agent.run_sync(message_history=result.all_messages(), deferred_tool_results=answers)
print(task.render(result.output).markdown)
