import sys

from langchain.agents import create_agent

model, request = sys.argv[1:]
agent = create_agent(model)
result = agent.invoke({"messages": [{"role": "user", "content": request}]})
print(result["messages"][-1].text)
