"""Real coding agents, and a scripted model to drive them."""
