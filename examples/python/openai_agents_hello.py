import sys

from agents import Agent, Runner

model, request = sys.argv[1:]
agent = Agent(name="Support", model=model)
result = Runner.run_sync(agent, request)
print(result.final_output)
