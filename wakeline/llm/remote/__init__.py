"""A remote agent: the user's own Hermes or OpenClaw, which runs prompts in place of Wakeline's agent."""
