import sys

from agents import Agent, Runner
from remit import connect
from remit.openai_agents import resume, tools

model, request = sys.argv[1:]
sam, mails = {"projects": ["printers"], "groups": ["support"]}, {"send_email": 5}
task = connect().open_task("sam", "acme", request, attributes=sam, grants=mails, view="complete")
agent = Agent(name="Support", model=model, tools=tools(task))
result = Runner.run_sync(agent, request)
while result.interruptions:
    result = Runner.run_sync(agent, resume(task, result))
print(task.render(result.final_output).markdown)
