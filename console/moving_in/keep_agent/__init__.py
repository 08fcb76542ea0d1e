"""`migrate --keep-agent`: Hermes or OpenClaw goes on talking and thinking, and Wakeline takes over its schedule."""
