import sys

from pydantic_ai import Agent

model, request = sys.argv[1:]
agent = Agent(model)
result = agent.run_sync(request)
print(result.output)
