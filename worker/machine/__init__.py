"""A worker and its machine: its stable id, boots, the dead workers beside it, and profiles from another home."""
