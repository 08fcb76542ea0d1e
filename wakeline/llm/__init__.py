"""What prompt jobs draw on: models, remote agents, skills and memory. The agent itself is in worker/agent."""
