"""A worker and its machine: its lasting id, boots, dead workers beside it, and profiles held elsewhere."""
