import sys

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from remit import connect
from remit.langchain import resume, tools

model, request = sys.argv[1:]
sam, mails = {"projects": ["printers"], "groups": ["support"]}, {"send_email": 5}
task = connect().open_task("sam", "acme", request, attributes=sam, grants=mails, view="complete")
agent = create_agent(model, tools(task), checkpointer=InMemorySaver())
agent = agent.with_config(configurable={"thread_id": task.id})
result = agent.invoke({"messages": [{"role": "user", "content": request}]})
while "__interrupt__" in result:
    result = agent.invoke(resume(task, result))
print(task.render(result["messages"][-1].text).markdown)
